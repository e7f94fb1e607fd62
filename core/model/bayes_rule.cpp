#include "core/model/bayes_rule.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/logistic.hpp"

namespace clickodds {

BayesRule::BayesRule(const LaneSums& z, Lanes total_variance, const Target& target,
                     float event_dither)
    : dither(event_dither) {
  const float sign = target.label ? 1 : -1;
  const auto weight = static_cast<float>(std::min(target.weight, 1e12));
  constexpr auto widest = static_cast<float>(max_logit);
  const auto shifted = [&](std::size_t i) { return static_cast<float>(z[i] + target.offset); };
  Lanes margin = sign * Lanes{shifted(0), shifted(1), shifted(2), shifted(3)};
  margin = margin > -widest ? margin : -widest;
  margin = margin < widest ? margin : widest;
  // With e = exp(margin):   |y - q| = 1 / (1 + e)   and   q (1 - q) = e / (1 + e)^2.
  const Lanes e = exp_lanes(margin);
  const Lanes common = weight / ((1 + e) * (1 + e) + e * (weight * total_variance));

  // Where q is near 0 or 1 the curvature understates the loss's, and a full step would overshoot.
  const Lanes longest_step = ((margin < 0 ? -margin : 0) + 2) / total_variance;
  const Lanes step = common * (1 + e);
  gain = sign * (step < longest_step ? step : longest_step);
  // No one event, however heavy, takes more than three quarters of a variance.
  const Lanes most = 0.75F / total_variance;
  shrink = common * e < most ? common * e : most;
}

}  // namespace clickodds
