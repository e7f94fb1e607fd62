#include "core/model/weights.hpp"

#include "core/model/lane_sums.hpp"

namespace clickodds {

double WeightTable::sum(const Features& features) const {
  return blend_.mix(
      sum_lanes(features, [&](std::uint32_t hash) { return weights_[hash >> shift_]; }));
}

void WeightTable::prefetch(const Features& features) const {
  for (const std::uint32_t hash : features.hashes) __builtin_prefetch(&weights_[hash >> shift_]);
}

void WeightTable::copy(const Model& model, WeightUpdate& update) {
  using Words = std::array<std::uint64_t, 2>;
  update.share = blend_.share = model.head.blend.share;
  const std::span slots = model.slots();
  for (std::uint32_t i = 0; i < slots.size(); ++i) {
    if (std::bit_cast<Words>(slots[i].w) == std::bit_cast<Words>(weights_[i])) continue;
    update.slots.push_back(i);
    update.weights.push_back(weights_[i] = slots[i].w);
  }
}

void WeightTable::apply(const WeightUpdate& update) {
  blend_.share = update.share;
  for (std::size_t i = 0; i < update.slots.size(); ++i)
    weights_[update.slots[i]] = update.weights[i];
}

}  // namespace clickodds
