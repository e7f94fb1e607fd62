#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "core/model/optimizer.hpp"
#include "core/model/slot.hpp"

namespace clickodds {

/// What the lanes of `auto` assume of a weight. They differ in nothing else.
struct Prior {
  Lanes variance;  ///< Of a weight that has not been seen.
  Lanes floor;     ///< The variance never falls below this, so a weight can always follow drift.

  /// For one of an event's `count` single features or crosses. The spread of the logit is what
  /// carries over between data sets, so each feature gets a share of it.
  static Prior of_single(std::size_t count) { return share_of_logit(Lanes{1, 1, 1, 1}, count); }
  static Prior of_cross(std::size_t count) {
    return share_of_logit(Lanes{1, 0.5F, 0.05F, 0.25F}, count);
  }
  /// The first rate may be 50 times off, which is two deviations.
  static Prior of_bias() { return {Lanes{} + 4, Lanes{} + 0.00002F}; }

  [[nodiscard]] Lanes variance_of(const Slot& slot) const {
    return slot.state == 0 ? variance : slot.state;
  }

 private:
  /// Three lanes expect weak, middling and strong features that hardly change. The last expects
  /// change. Real logs' logits have variances from 0.3 to 12. A floor of f keeps the level of p
  /// moving by about sqrt(f / 2), which is 1% in the first three and follows a storm in the last.
  static Prior share_of_logit(Lanes share, std::size_t count) {
    constexpr Lanes logit_variance = {0.3F, 2, 12, 12};
    constexpr Lanes logit_floor = {0.0001F, 0.0002F, 0.0005F, 0.4F};
    const Lanes each = share / static_cast<float>(std::max<std::size_t>(count, 1));
    return {logit_variance * each, logit_floor * each};
  }
};

/// For an event's singles, and for its crosses.
using Priors = std::array<Prior, 2>;

/// One event's update under `auto`. Each lane is an extended Kalman filter with a diagonal
/// covariance: a weight w has a variance v, kept as the slot's state, which is also its step size.
///
///     q = sigmoid(z + offset)     h = weight q (1 - q)     V = sum of v x^2     k = 1 / (1 + h V)
///     w += v x k weight (y - q)
///     v -= (v^2 - floor^2) x^2 k h
///
/// Variance falls with information, h, and not with the number of events, so the same settings
/// serve rare and common clicks and any r.
struct BayesRule {
  Lanes gain{};    ///< k weight (y - q)
  Lanes shrink{};  ///< k h
  float dither;

  BayesRule(const LaneSums& z, Lanes total_variance, const Target& target, float event_dither);

  void operator()(Slot& slot, float x, const Prior& prior) const {
    const Lanes v = prior.variance_of(slot);
    const Lanes fall = (v * v - prior.floor * prior.floor) * (shrink * (x * x));
    slot.w = add_dithered(slot.w, v * (gain * x), dither);
    slot.state = add_dithered(v, -fall, dither);
  }
};

}  // namespace clickodds
