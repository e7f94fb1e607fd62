#include "core/model/coefficients.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/model/listing.hpp"

namespace clickodds {
namespace {

/// Ties go by name, so that the listing does not depend on the order of the events.
bool is_stronger(const Coefficient& a, const Coefficient& b) {
  return std::tuple(-std::abs(a.weight), a.field, a.value) <
         std::tuple(-std::abs(b.weight), b.field, b.value);
}

std::string other_way_round(const std::string& cross) {
  const std::size_t colon = cross.find(':');
  return colon == cross.npos ? cross : cross.substr(colon + 1) + ':' + cross.substr(0, colon);
}

/// The moments of a field's vectors, with each value counted by the information seen for it.
struct FieldSpread {
  static constexpr std::size_t size = Embedding::dimensions;

  std::string_view name;
  double total = 0;
  std::array<double, size> sums{};
  std::array<double, size * size> products{};

  void add(const Embedding& row) {
    const double share = row[Embedding::information];
    total += share;
    for (std::size_t i = 0; i < size; ++i) {
      sums[i] += share * row[i];
      for (std::size_t j = 0; j < size; ++j) products[i * size + j] += share * row[i] * row[j];
    }
  }

  [[nodiscard]] double covariance(std::size_t i, std::size_t j) const {
    return (products[i * size + j] - sums[i] * sums[j] / total) / total;
  }
};

// If two fields vary independently, the part of <u, v> that neither explains alone has the variance
// trace(cov u cov v).
std::vector<PairStrength> list_pairs(const Weights& weights, const NameList& names) {
  const FieldParameters& known = weights.interactions->fields;
  std::vector<FieldSpread> fields(known.field_count);
  names.for_each([&](const NameList::Name& name) {
    const std::size_t number = known.number_of(field_id(name.field), 0);
    if (name.is_cross || number == known.field_count) return;
    fields[number].name = name.field;
    fields[number].add(weights.interactions->row(hash_of(name.key)));
  });
  std::vector<PairStrength> pairs;
  for (std::size_t a = 0; a < fields.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      double variance = 0;
      for (std::size_t i = 0; i < FieldSpread::size; ++i) {
        for (std::size_t j = 0; j < FieldSpread::size; ++j)
          variance += fields[a].covariance(i, j) * fields[b].covariance(i, j);
      }
      const double strength =
          std::abs(weights.mix.share[pairs_term] * known.pair[a][b]) * std::sqrt(variance);
      const auto [first, second] = std::minmax(fields[a].name, fields[b].name);
      if (strength > 0) pairs.push_back({first, second, strength});
    }
  }
  std::ranges::stable_sort(pairs, std::greater{}, &PairStrength::strength);
  return pairs;
}

/// Calls `visit(number, hash, a, b)` for each value of a chosen cross whose parts have names.
void for_each_chosen_value(const Model& model, const NameList& names, auto visit) {
  if (model.fields.chosen().empty()) return;
  boost::unordered_flat_map<std::uint32_t, NameList::Name> singles;
  names.for_each([&](const NameList::Name& name) {
    if (!name.is_cross) singles[hash_of(name.key)] = name;
  });
  const Weights crosses = model.weights().of_crosses();
  for (std::size_t i = 0; i < crosses.slots.size(); ++i) {
    if (!crosses.slots[i].used()) continue;
    const auto a = singles.find(model.cross_parents[i][0]);
    const auto b = singles.find(model.cross_parents[i][1]);
    if (a == singles.end() || b == singles.end()) continue;
    const FieldId id = cross_id(field_id(a->second.field), field_id(b->second.field));
    const FieldNumber n = model.fields.number_of(id, true);
    const std::uint32_t hash = chosen_hash(a->first, b->first, model.fields[n].salt);
    if (model.fields[n].chosen != 0 && hash >> crosses.shift == i)
      visit(n, hash, a->second, b->second);
  }
}

}  // namespace

Coefficients list_coefficients(const Model& model, const NameList& names,
                               const CoefficientQuery& query) {
  std::vector<bool> taken(model.slots().size());
  std::vector<bool> shared(model.slots().size());
  names.for_each([&](const NameList::Name& name) {
    const std::size_t slot = model.index_of(hash_of(name.key));
    shared[slot] = taken[slot];
    taken[slot] = true;
  });

  const Weights weights = model.weights();
  const Listing listing(weights, model.features());
  Coefficients list{.bias = listing.bias(), .unnamed_slots = model.slots_used()};
  std::vector<Coefficient>& heap = list.strongest;  // The weakest is on top, ready to leave.
  const std::string reversed = other_way_round(query.field.value_or(""));
  const auto offer = [&](const Coefficient& next) {
    if (query.field && next.field != query.field && next.field != reversed) return;
    if (heap.size() == query.top) {
      if (heap.empty() || !is_stronger(next, heap.front())) return;
      std::ranges::pop_heap(heap, is_stronger);
      heap.pop_back();
    }
    heap.push_back(next);
    std::ranges::push_heap(heap, is_stronger);
  };
  NameSet field_names;
  names.add_fields_to(field_names);
  std::vector<bool> absent_listed(model.fields.size());
  names.for_each([&](const NameList::Name& name) {
    const FieldNumber field = model.fields.number_of(field_id(name, field_names), name.is_cross);
    if (const auto absent = listing.absent_weight(field); absent && !absent_listed[field])
      offer({name.field, absent_value, *absent, false});
    absent_listed[field] = true;

    const std::size_t slot = model.index_of(hash_of(name.key));
    if (!model.slots()[slot].used()) return;  // Seen, but never learned.
    ++list.named;
    list.colliding += shared[slot] ? 1 : 0;
    list.unnamed_slots -= taken[slot] ? 1 : 0;
    taken[slot] = false;
    if (model.fields[field].training_only == 0)
      offer({name.field, name.value, weights.weight(hash_of(name.key), field), shared[slot]});
  });
  const std::vector<std::string> name_of = model.fields.names(field_names);
  for_each_chosen_value(
      model, names, [&](FieldNumber n, std::uint32_t hash, const auto& a, const auto& b) {
        ++list.named;
        const double weight = weights.of_crosses().weight(hash, n);
        const bool has_no_place = !heap.empty() && heap.size() == query.top &&
                                  std::abs(weight) < std::abs(heap.front().weight);
        if (has_no_place || model.fields[n].training_only != 0) return;
        const auto [first, second] =
            a.field < b.field ? std::pair(a.value, b.value) : std::pair(b.value, a.value);
        const FeatureName& name =
            list.names_of_chosen.emplace_back(name_of[n], fmt::format("{}:{}", first, second));
        offer({name.field, name.value, weight, false});
      });
  if (model.cross_search) list.pairs.emplace();
  for (const FieldNumber n : model.fields.chosen()) {
    const FieldEntry& entry = model.fields[n];
    offer({list.names_of_chosen.emplace_back(name_of[n]).field, absent_value,
           listing.absent_weight(n).value_or(0), false});
    const auto [a, b] = std::minmax(name_of[entry.parents[0]], name_of[entry.parents[1]]);
    const FeatureName& parts = list.names_of_chosen.emplace_back(a, b);
    list.pairs->push_back({parts.field, parts.value, std::sqrt(entry.part_variance), entry.gain});
  }
  std::ranges::sort(heap, is_stronger);
  if (!list.pairs) return list;
  std::ranges::stable_sort(*list.pairs, std::greater{}, &PairStrength::strength);
  list.whole_model = weights.interactions == nullptr;
  if (!list.whole_model)
    std::ranges::copy(list_pairs(weights, names), std::back_inserter(*list.pairs));
  list.pairs->resize(std::min(list.pairs->size(), query.top));
  return list;
}

}  // namespace clickodds
