#include "core/model/coefficients.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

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
  Coefficients list{.bias = weights.bias(), .unnamed_slots = model.slots_used()};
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
    if (model.fields[field].expected != 0 && !absent_listed[field])
      offer({name.field, absent_value, weights.absent_weight(field), false});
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
  std::ranges::sort(heap, is_stronger);
  if (weights.interactions == nullptr) return list;
  list.pairs = list_pairs(weights, names);
  list.pairs->resize(std::min(list.pairs->size(), query.top));
  return list;
}

}  // namespace clickodds
