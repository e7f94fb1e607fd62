#include "core/model/bayes_rule.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/logistic.hpp"

namespace clickodds {
namespace {

// Three lanes expect weak, middling and strong features that hardly change. The last expects
// change.
constexpr Lanes logit_variance = {0.3F, 2, 12, 12};
constexpr Lanes logit_floor = {0.0005F, 0.001F, 0.004F, 0.5F};

Prior share_of_logit(Lanes share, std::size_t count) {
  const Lanes each = share / static_cast<float>(std::max<std::size_t>(count, 1));
  return {logit_variance * each, logit_floor * each};
}

}  // namespace

Prior Prior::of_single(std::size_t count) {
  return share_of_logit(Lanes{1, 1, 1, 1}, count);
}

Prior Prior::of_cross(std::size_t count) {
  return share_of_logit(Lanes{1, 0.5F, 0.05F, 0.25F}, count);
}

Prior Prior::of_bias() {
  return {Lanes{} + 4, Lanes{} + 0.0001F};
}

BayesRule::BayesRule(const LaneSums& z, Lanes total_variance, const Target& target,
                     float event_dither)
    : dither(event_dither) {
  const float sign = target.label ? 1 : -1;
  const auto weight = static_cast<float>(std::min(target.weight, 1e12));
  Lanes margin{};
  Lanes miss{};  // |y - q|
  for (std::size_t i = 0; i < lane_count; ++i) {
    margin[i] = sign * static_cast<float>(std::clamp(z[i] + target.offset, -max_logit, max_logit));
    miss[i] = std::exp(margin[i]);
  }
  miss = 1 / (1 + miss);
  const Lanes h = weight * miss * (1 - miss);
  const Lanes k = 1 / (1 + h * total_variance);

  // Where q is near 0 or 1 the curvature understates the loss's, and a full step would overshoot.
  const Lanes longest_step = ((margin < 0 ? -margin : 0) + 2) / total_variance;
  const Lanes step = k * weight * miss;
  gain = sign * (step < longest_step ? step : longest_step);
  // No one event, however heavy, takes more than three quarters of a variance.
  const Lanes most = 0.75F / total_variance;
  shrink = k * h < most ? k * h : most;
}

}  // namespace clickodds
