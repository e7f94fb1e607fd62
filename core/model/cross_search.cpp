#include "core/model/cross_search.hpp"

#include <iterator>

#include "core/base/logistic.hpp"
#include "core/base/prefetch.hpp"
#include "core/model/model.hpp"

namespace clickodds {
namespace {

// In information:
constexpr float between_reviews = 25;
constexpr float first_trial = 250;
/// No pair is chosen sooner. Where the rate drifts, errors run together for hundreds of clicks, and
/// a pair that follows one such run looks sure.
constexpr float shortest_proof = 1000;
constexpr float mature = 500;  ///< A chosen pair is not dropped sooner.
constexpr float pair_memory = 5000;
constexpr float cell_memory = 1000;
constexpr float level_memory = 20;
constexpr float trial_precision = 16;  ///< The prior's, of each x.

// A pair is chosen at so many deviations, if it gains this much. On real logs, fewer deviations
// chose pairs that were soon dropped again.
constexpr float sure = 4;
constexpr float least_gain = 0.002F;

/// A common field with one value, which bids have.
bool can_be_crossed(const FieldEntry& entry) {
  return entry.expected != 0 && entry.is_cross == 0 && entry.training_only == 0 &&
         entry.has_plain_values();
}

bool has_entry(const FieldTable& table, FieldId cross) {
  return table.number_of(cross, true) >= FieldTable::first_own;
}

}  // namespace

void CrossSearch::pass(double delays) {
  into_period += 2 * std::min(delays, 1.0);
  while (into_period >= 1) {
    into_period -= 1;
    ++period;
    for (Pair& pair : pairs) pair.waits -= pair.waits > 0 ? 1 : 0;
  }
}

/// Null if the cell stays another's.
CrossSearch::Cell* CrossSearch::take_cell(std::uint32_t hash) {
  constexpr int strongest_claim = 64;
  Cell& cell = cells[hash & (cells.size() - 1)];
  const auto tag = static_cast<std::uint16_t>(hash >> 16);
  if (cell.tag == tag && cell.claim > 0) {
    cell.claim = std::min(cell.claim + Owner::growth, strongest_claim);
  } else if (cell.claim > 1) {
    --cell.claim;
    return nullptr;
  } else {
    cell = {.tag = tag, .claim = 2, .period = period};
  }
  return &cell;
}

void CrossSearch::observe(const Weights& weights, const Features& features, FieldLookup& lookup,
                          Logit z, const Target& target) {
  const FieldTable& table = *weights.fields;
  const std::span places = lookup.find_places(table);
  hashes_.resize(pairs.size());
  for (std::uint32_t* hash = hashes_.data(); const Pair& pair : pairs) {
    const std::uint32_t a = places[pair.parents[0]];
    const std::uint32_t b = places[pair.parents[1]];
    const bool present = a != FieldLookup::nowhere && b != FieldLookup::nowhere;
    *hash = present ? chosen_hash(features.hashes[a], features.hashes[b], pair.salt) : 0;
    prefetch_from_table(&cells[*hash++ & (cells.size() - 1)]);
  }
  parts_.resize(table.size());
  const Weights crosses = weights.of_crosses();
  for (std::size_t i = 0; const FieldNumber n : lookup.crosses()) {
    const Lanes weight = crosses.of(lookup.cross_hashes()[i++]).belief(table.prior(n)).weight;
    parts_[n] = static_cast<float>(weights.mix.of_lanes(widen(weight - table[n].effect.value)));
  }

  struct Miss {
    float error;
    float information;
  };
  const double weight = std::min(target.weight / target.unit, 32.0);
  const auto misses_without =
      [&, z = Logit{z.now + level.now, z.as_served + level.as_served}](float part) {
        const auto miss_of = [&](double logit) {
          const double q = sigmoid(logit - part + target.offset);
          return Miss{static_cast<float>(weight * ((target.label ? 1 : 0) - q)),
                      static_cast<float>(weight * q * (1 - q))};
        };
        return std::pair(miss_of(z.now), miss_of(z.as_served));
      };
  const auto whole = misses_without(0);
  const float information = whole.second.information;
  level.now += whole.first.error / level_memory;
  level.as_served += whole.second.error / level_memory;
  since_review += information;
  for (const std::uint32_t* next = hashes_.data(); Pair& pair : pairs) {
    const std::uint32_t hash = *next++;
    if (pair.waits == 0) {
      pair.age += information;
      pair.information += information;
    }
    Cell* const cell = hash != 0 ? take_cell(hash) : nullptr;
    if (cell == nullptr) continue;
    const auto [now, served] = pair.chosen != 0 ? misses_without(parts_[pair.chosen]) : whole;
    if (static_cast<std::uint8_t>(period - cell->period) >= 2) {
      cell->earlier = cell->evidence / (cell->information + trial_precision);
      cell->period = period;
    }
    const float x = cell->earlier;
    pair.s += served.error * x;
    pair.n += 0.5F * (served.information + served.error * served.error) * x * x;
    const float kept = 1 - now.information / cell_memory;
    cell->evidence = kept * cell->evidence + now.error;
    cell->information = kept * cell->information + now.information;
  }
}

void CrossSearch::follow(const FieldTable& table) {
  std::erase_if(pairs, [&](const Pair& pair) {
    const auto [a, b] = pair.parents;
    if (std::max({a, b, pair.chosen}) >= table.size()) return true;
    if (pair.chosen != 0) return table[pair.chosen].chosen == 0 || table[pair.chosen].id != pair.id;
    return cross_id(table[a].id, table[b].id) != pair.id || has_entry(table, pair.id) ||
           !can_be_crossed(table[a]) || !can_be_crossed(table[b]);
  });
}

void CrossSearch::review(Model& model) {
  if (since_review < between_reviews) return;
  since_review = 0;
  FieldTable& table = model.fields;
  follow(table);
  for (Pair& pair : pairs) {
    if (pair.information > pair_memory) pair.fade(pair_memory / pair.information);
  }
  std::vector<FieldNumber> fields;
  std::ranges::copy_if(table.expected(), std::back_inserter(fields),
                       [&](FieldNumber n) { return can_be_crossed(table[n]); });
  drop_a_pair(model, least_gain / 4);
  choose_a_pair(model, fields.size());
  renew_trials(table, fields);
  const double rate = sigmoid(model.head.combiner.m);
  for (const Pair& pair : pairs) {
    if (pair.chosen == 0) continue;
    table.entry(pair.chosen).gain =
        static_cast<float>(pair.gain() * rate * (1 - rate) / entropy(rate));
  }
}

/// Drops the weakest, if it gains less than this. Its mean effect goes into the bias.
void CrossSearch::drop_a_pair(Model& model, float least) {
  const auto gain_of = [](const Pair& pair) {
    return pair.chosen != 0 && pair.age > mature ? pair.gain() : INFINITY;
  };
  const auto weakest = std::ranges::min_element(pairs, {}, gain_of);
  if (weakest == pairs.end() || gain_of(*weakest) >= least) return;
  model.head.bias.shift(model.fields.mean_effect(weakest->chosen), bias_prior);
  model.fields.remove(weakest->chosen);
  pairs.erase(weakest);
}

void CrossSearch::choose_a_pair(Model& model, std::size_t most) {
  const auto gain_of = [](const Pair& pair) {
    return pair.chosen == 0 && pair.age > shortest_proof && pair.deviations() > sure ? pair.gain()
                                                                                     : 0;
  };
  const auto best = [&] { return std::ranges::max_element(pairs, {}, gain_of); };
  FieldTable& table = model.fields;
  if (pairs.empty() || gain_of(*best()) < least_gain) return;
  if (table.chosen().size() >= most) drop_a_pair(model, best()->gain() / 2);
  if (table.chosen().size() >= most || !table.has_room()) return;
  // It is known to matter, so the main lane starts with the spread of a strong field.
  constexpr Prior first{.precision = {10, 20, 100, 1}};
  Pair& pair = *best();
  pair.chosen = table.choose(pair.parents[0], pair.parents[1], pair.salt, first);
  pair.age = 0;
  // The others may have been saying the same thing, and must show again that they add to it.
  for (Pair& other : pairs) other.fade(other.chosen == 0 ? 0.5F : 1);
}

/// Goes through the pairs in turn. Each round gives them twice as long as the one before, up to a
/// limit, and one that looks promising gets longer.
void CrossSearch::renew_trials(const FieldTable& table, const std::vector<FieldNumber>& fields) {
  const std::size_t count = fields.size();
  const std::size_t all = count * (count - 1) / 2;
  const std::size_t room = std::clamp<std::size_t>(4 * count, 48, 512) + table.chosen().size();
  if (all > room) {
    const float trial =
        first_trial * static_cast<float>(1 << std::min<std::uint64_t>(tried / all, 6));
    std::erase_if(pairs, [&](const Pair& pair) {
      const float patience = pair.deviations() > 2 ? 8 : pair.deviations() > 0.5F ? 3 : 1;
      return pair.chosen == 0 && pair.age > patience * trial;
    });
  }
  for (std::size_t looked = 0; pairs.size() < std::min(room, all) && looked < all;
       ++looked, ++tried) {
    // Each field with its neighbour, then with the next but one, and so on around a circle.
    const std::size_t place = tried % all;
    const FieldNumber a = fields[place % count];
    const FieldNumber b = fields[(place + 1 + place / count) % count];
    const FieldId id = cross_id(table[a].id, table[b].id);
    if (!has_entry(table, id) && std::ranges::find(pairs, id, &Pair::id) == pairs.end())
      pairs.push_back({id, {a, b}, static_cast<std::uint32_t>(tried)});
  }
}

}  // namespace clickodds
