#include "core/model/weights.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace clickodds {
namespace {

constexpr std::size_t slots_ahead = 48;  // About as many as memory can fetch at once.

}  // namespace

LaneSums Weights::lane_sums(const Features& features) const {
  if (all_ones(features)) {
    Lanes sums{};
    for (const std::uint32_t hash : features.hashes) sums += of(hash);
    return widen(sums);
  }
  LaneSums sums{};  // In doubles, which no weight times a value can overflow.
  for (std::size_t i = 0; i < features.hashes.size(); ++i) {
    add_scaled(sums, of(features.hashes[i]), x(features, i));
  }
  return sums;
}

void Weights::prefetch(const Features& features) const {
  for (const std::uint32_t hash : features.hashes) __builtin_prefetch(&at(hash >> shift));
  if (interactions != nullptr) interactions->prefetch(features);
}

Logits Weights::terms(const Features& features, const LaneSums& sums, Pass& pass) const {
  Logits z{};
  for (std::size_t k = 0; k < lane_count; ++k) z[k] = sums[k] + mix.lane_bias[k];
  if (interactions == nullptr) return z;
  pass.clear();
  pass.add(*this, features);
  pass.finish(*this, mix.bias() + mix.of_lanes(sums));
  z[pairs_term] = pass.pairs();
  z[network_term] = pass.network();
  return z;
}

Forecast Weights::forecast(const Features& features, Pass& pass) const {
  prefetch(features);
  const Logits z = terms(features, lane_sums(features), pass);
  Forecast forecast{.z = static_cast<float>(mix.of(z)), .restarts = restarts};
  static_assert(std::tuple_size_v<decltype(forecast.terms)> == term_count);
  std::ranges::copy(z, forecast.terms.begin());
  return forecast;
}

void WeightUpdate::fill(const Weights& from, std::vector<std::uint32_t> changed) {
  mix = from.mix;
  restarts = from.restarts;
  bounded = from.bounded;
  owners = from.owners;
  slots = std::move(changed);
  weights.resize(slots.size());
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (i + slots_ahead < slots.size()) __builtin_prefetch(&from.at(slots[i + slots_ahead]));
    weights[i] = from.at(slots[i]);
  }
  ranges.resize(from.ranges.empty() ? 0 : slots.size());
  for (std::size_t i = 0; i < ranges.size(); ++i) ranges[i] = from.ranges[slots[i]];
  if (from.interactions != nullptr) interactions = from.interactions->update_for(slots);
  if (from.variances == nullptr) return;
  variances = {from.bias_variance, std::vector<Lanes>(slots.size())};
  for (std::size_t i = 0; i < slots.size(); ++i)
    variances->of_slots[i] = from.variance_at(slots[i]);
}

bool WeightUpdate::fits(std::size_t table_size, bool with_interactions) const {
  const auto finite = [](double x) { return std::isfinite(x); };
  return weights.size() == slots.size() && (ranges.empty() || ranges.size() == slots.size()) &&
         std::ranges::all_of(slots, [&](std::uint32_t slot) { return slot < table_size; }) &&
         finite(mix.bias()) && finite(mix.centre) && std::ranges::all_of(mix.share, finite) &&
         std::ranges::all_of(weights, is_finite) && std::ranges::all_of(ranges, &Range::sound) &&
         (!variances || (variances->of_slots.size() == slots.size() && is_finite(variances->bias) &&
                         std::ranges::all_of(variances->of_slots, is_finite))) &&
         (interactions ? with_interactions && interactions->fits(table_size) : !with_interactions);
}

std::vector<std::uint32_t> differing_slots(const Weights& weights, const Weights* base) {
  using Words = std::array<std::uint64_t, 2>;
  const Interactions* const rows = weights.interactions;
  std::vector<std::uint32_t> slots;
  for (std::uint32_t i = 0; i < weights.size(); ++i) {
    const bool same =
        std::bit_cast<Words>(weights.at(i)) ==
            (base ? std::bit_cast<Words>(base->at(i)) : Words{}) &&
        weights.variance_at(i)[0] == (base ? base->variance_at(i)[0] : 0) &&
        weights.range_at(i) == (base ? base->range_at(i) : Range{}) &&
        (rows == nullptr || !rows->starts_differing_row(i, base ? base->interactions : nullptr));
    if (!same) slots.push_back(i);
  }
  return slots;
}

WeightCopy::WeightCopy(const FeatureSettings& settings)
    : bits_(settings.bits),
      lanes_(std::size_t{1} << bits_),
      interactions_(settings.interactions ? std::make_unique<Interactions>(bits_) : nullptr) {}

Weights WeightCopy::weights() const {
  return {.lanes = &lanes_[0],
          .stride = 1,
          .shift = 32 - bits_,
          .ranges = ranges_.span(),
          .interactions = interactions_.get(),
          .mix = mix_,
          .restarts = restarts_,
          .bounded = bounded_,
          .owners = owners_,
          .variances = variances_.span().data(),
          .bias_variance = bias_variance_};
}

void WeightCopy::apply(const WeightUpdate& update) {
  if (update.features) *this = WeightCopy(*update.features);
  mix_ = update.mix;
  restarts_ = update.restarts;
  bounded_ = update.bounded;
  owners_ = update.owners;
  const std::span slots = update.slots;
  const auto scatter = [slots](std::span<const Lanes> from, HugeArray<Lanes>& table) {
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (i + slots_ahead < slots.size()) __builtin_prefetch(&table[slots[i + slots_ahead]], 1);
      table[slots[i]] = from[i];
    }
  };
  scatter(update.weights, lanes_);
  if (update.variances) {
    if (variances_.empty()) variances_ = HugeArray<Lanes>(size());
    scatter(update.variances->of_slots, variances_);
    bias_variance_ = update.variances->bias;
  }
  if (!slots.empty() && ranges_.empty() != update.ranges.empty()) {
    ranges_ = update.ranges.empty() ? HugeArray<Range>() : HugeArray<Range>(size());
  }
  for (std::size_t i = 0; i < update.ranges.size(); ++i) {
    // Pages that are only read take no memory.
    if (ranges_[slots[i]] != update.ranges[i]) ranges_[slots[i]] = update.ranges[i];
  }
  if (interactions_) interactions_->apply(*update.interactions);
}

}  // namespace clickodds
