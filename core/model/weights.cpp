#include "core/model/weights.hpp"

#include <algorithm>

#include "core/base/prefetch.hpp"
#include "core/model/slot_loop.hpp"

namespace clickodds {

Weights Weights::none() {
  static constexpr std::array<Slot, 2> empty_table{};
  static const FieldTable no_fields;
  return {.slots = empty_table, .shift = 31, .fields = &no_fields};
}

double Weights::weight(std::uint32_t hash, FieldNumber field) const {
  const Slot& slot = of(hash);
  if (!slot.used()) return 0;
  const Prior& prior = fields->prior(field);
  return mix.of_lanes(widen(slot.belief(prior).weight - prior.mean)) / range_of(hash).scale();
}

// Events that lack a training-only field say nothing of bids, which lack it whatever it will be.
Belief Weights::absent(FieldNumber field) const {
  const FieldEntry& entry = (*fields)[field];
  return (entry.training_only != 0 ? empty_slot : entry.absent).belief(fields->absent_prior(field));
}

LaneSums Weights::present_sums(const Features& features, const FieldLookup& lookup) const {
  const std::span numbers = lookup.numbers();
  if (interactions != nullptr && features.upcoming != nullptr)
    interactions->prefetch(features.upcoming_or_own());
  LaneSums sums{};  // In doubles, which no weight times an amount can overflow.
  if (const std::span hashes = lookup.cross_hashes(); !hashes.empty()) {
    const PlainFeatures crosses{hashes, lookup.crosses().data(), fields->priors(), shift + 1};
    add_scaled(sums, sum_slots(&slots[table_size()], crosses).weight, 1);
  }
  for (const FieldNumber field : lookup.repeats()) add_scaled(sums, fields->prior(field).mean, -1);
  const auto add_one = [&](std::size_t i) {
    const std::uint32_t hash = features.hashes[i];
    const Prior& prior = fields->prior(numbers[i]);
    add_scaled(sums, prior.mean, 1);
    if (!of(hash).used()) return;
    const Range range = range_of(hash);
    add_scaled(sums, of(hash).belief(prior).weight - prior.mean,
               (double{x(features, i)} - range.origin()) / range.scale());
  };
  const auto add_plain = [&](std::size_t begin, std::size_t end) {
    const std::span hashes = features.hashes.subspan(begin, end - begin);
    const std::uint32_t* const upcoming = features.upcoming ? features.upcoming + begin : nullptr;
    const PlainSums plain = sum_slots(
        slots.data(), {hashes, numbers.data() + begin, fields->priors(), shift, upcoming});
    if (!plain.met_amounts) return add_scaled(sums, plain.weight, 1);
    for (std::size_t i = begin; i < end; ++i) add_one(i);
  };
  std::size_t begin = 0;
  for (std::size_t i = 0; i < features.values.size(); ++i) {
    if (features.values[i] == 1) continue;
    if (begin < i) add_plain(begin, i);
    add_one(i);
    if (features.upcoming != nullptr) prefetch_from_table(&slots[features.upcoming[i] >> shift]);
    begin = i + 1;
  }
  add_plain(begin, numbers.size());
  return sums;
}

Lanes Weights::absent_sums(const FieldLookup& lookup) const {
  Lanes sums{};
  for (const FieldNumber field : lookup.absent()) sums += absent(field).weight;
  return sums;
}

LaneSums Weights::query_sums(const Features& features, const FieldLookup& lookup) const {
  LaneSums sums = present_sums(features, lookup);
  add_scaled(sums, absent_sums(lookup), 1);
  return sums;
}

void Weights::prefetch(const Features& features) const {
  for (const std::uint32_t hash : features.hashes) prefetch_from_table(&slots[hash >> shift]);
  if (interactions != nullptr) interactions->prefetch(features);
}

Logits Weights::terms(const Features& features, const LaneSums& sums, Workspace& work) const {
  Logits z{};
  for (std::size_t k = 0; k < lane_count; ++k) z[k] = sums[k] + mix.lane_bias[k];
  if (interactions == nullptr) return z;
  work.pass.start(*this, features, work.lookup);
  work.pass.finish(*this, mix.bias() + mix.of_lanes(sums));
  z[pairs_term] = work.pass.pairs();
  z[network_term] = work.pass.network();
  return z;
}

Logits Weights::terms(const Features& features, Workspace& work) const {
  work.lookup.find(*fields, features);
  return terms(features, query_sums(features, work.lookup), work);
}

bool Weights::is_blind(const Features& features, const FieldLookup& lookup) const {
  constexpr float least_precision = 2;  // The odds are then known to a factor of 2.
  for (std::size_t i = 0; const FieldNumber n : lookup.numbers()) {
    const std::uint32_t hash = features.hashes[i++];
    // The weak lane's information, since a surprise takes the main lane's away.
    const float lacking = least_precision - fields->prior(n).precision[main_lane];
    // A new field does not count. The events that lack it would be left to judge the model alone,
    // and they may be unlike the rest.
    // Nor does one whose values are nearly all new, since those errors never stop.
    if (lacking > 0 && n >= FieldTable::first_own && (*fields)[n].unknown_share < 0.8F &&
        of(hash).information[weak_lane] < lacking)
      return true;
  }
  return false;
}

Forecast Weights::forecast(const Features& features, Workspace& work) const {
  work.lookup.find(*fields, features);
  const auto is_in_bids = [&](std::size_t i) {
    return (*fields)[work.lookup.numbers()[i]].training_only == 0;
  };
  Features as_bid = features;
  if (work.lookup.has_training_only()) {
    prefetch(features.upcoming_or_own());
    as_bid = work.as_bid.keep(features, is_in_bids);
    work.lookup.find(*fields, as_bid);
  }
  const Logits z = terms(as_bid, query_sums(as_bid, work.lookup), work);
  Forecast forecast{.z = static_cast<float>(mix.of(z)),
                    .era = static_cast<std::uint16_t>(restarts),
                    .blind = is_blind(as_bid, work.lookup)};
  static_assert(std::tuple_size_v<decltype(forecast.terms)> == term_count);
  std::ranges::copy(z, forecast.terms.begin());
  return forecast;
}

}  // namespace clickodds
