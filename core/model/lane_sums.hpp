#pragma once

#include "core/features/features.hpp"
#include "core/model/slot.hpp"

namespace clickodds {

inline LaneSums widen(Lanes lanes) {
  return {lanes[0], lanes[1], lanes[2], lanes[3]};
}

inline void add_scaled(LaneSums& sums, Lanes w, double x) {
  for (std::size_t k = 0; k < lane_count; ++k) sums[k] += w[k] * x;
}

/// Each lane's sum of weight times x. `weights_of(hash)` gives a feature's weights.
LaneSums sum_lanes(const Features& features, const auto& weights_of) {
  if (features.values.empty()) {
    Lanes sums{};
    for (const std::uint32_t hash : features.hashes) sums += weights_of(hash);
    return widen(sums);
  }
  LaneSums sums{};  // In doubles, which no weight times a value can overflow.
  for (std::size_t i = 0; i < features.hashes.size(); ++i) {
    add_scaled(sums, weights_of(features.hashes[i]), features.values[i]);
  }
  return sums;
}

}  // namespace clickodds
