#include "core/model/bayes_rule.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/cloned.hpp"
#include "core/base/logistic.hpp"

namespace clickodds {
namespace {

/// `lanes`, with the main lane of `from` as the spare number.
Lanes with_main_as_spare(Lanes lanes, Lanes from) {
  return __builtin_shufflevector(lanes, from, 0, 1, 2, 4 + main_lane);
}

}  // namespace

// Real logs' logits have variances from 0.3 to 12. Only the weak lane keeps its first guess.
Prior first_prior(std::size_t count) {
  constexpr Lanes logit_variance = {2, 2, 0.3F, 1};
  const auto shares = static_cast<float>(std::max<std::size_t>(count, 1));
  return {.precision = Lanes{shares, shares, shares, 1} / logit_variance};
}

Slot slot_with(double weight, Lanes precision, const Prior& prior) {
  const Lanes least = 2 * prior.precision;
  Slot slot{};
  slot.set_belief({Lanes{} + static_cast<float>(weight), precision > least ? precision : least},
                  prior);
  return slot;
}

CLICKODDS_CLONED Step Step::of(const LaneSums& z, Lanes variance, const Target& target,
                               float dither) {
  const float sign = target.label ? 1 : -1;
  const auto weight = static_cast<float>(std::min(target.weight, 1e12));
  constexpr auto widest = static_cast<float>(max_logit);
  const Lanes shifted = narrow({z[0] + target.offset, z[1] + target.offset, z[2] + target.offset});
  const Lanes margin = clamp_lanes(sign * shifted, -widest, widest);
  // With e = exp(margin):   |y - q| = 1 / (1 + e)   and   q (1 - q) = e / (1 + e)^2.
  const Lanes e = exp_lanes(margin);
  const Lanes common = weight / ((1 + e) * (1 + e) + e * (weight * variance));

  // Where q is near 0 or 1 the curvature understates the loss's, and a full step would overshoot.
  const Lanes longest = ((margin < 0 ? -margin : 0) + 2) / variance;
  const Lanes length = common * (1 + e);
  // No one event, however heavy, takes more than three quarters of a variance.
  const Lanes most = 0.75F / variance;
  Step step{.gain = sign * (length < longest ? length : longest),
            .shrink = common * e < most ? common * e : most,
            .floor = {2e-5F, 2e-5F, 2e-5F, 0},
            .dither = dither};

  // For the trace, an ordinary event counts once whatever it weighs, and none counts as more.
  const auto unit = static_cast<float>(target.unit);
  if (const float size = std::max(std::abs(step.gain[main_lane]), step.shrink[main_lane]);
      size > unit) [[unlikely]] {
    step.gain = with_main_as_spare(step.gain, step.gain / size);
    step.shrink = with_main_as_spare(step.shrink, step.shrink / (size * -trace_memory));
  } else {
    step.gain = with_main_as_spare(step.gain, step.gain * (1 / unit));
    step.shrink = with_main_as_spare(step.shrink, step.shrink * (-1 / (unit * trace_memory)));
  }
  return step;
}

// A floor of f over all fields keeps the level of p moving by about sqrt(f / 2). That is 1% in the
// main and weak lanes, and follows a storm in the quick one.
Step Step::for_values(std::size_t count, float& common_trace) const {
  constexpr Lanes logit_floor = {0.0002F, 0.4F, 0.0001F, 0};
  Step step = *this;
  step.floor = logit_floor / static_cast<float>(std::max<std::size_t>(count, 1));
  step.gain += shrink * Lanes{0, 0, 0, common_trace};
  common_trace += step.gain[lane_count];
  return step;
}

void follow_surprise(Slot& slot, const Prior& prior) {
  if (std::abs(slot.trace) <= Step::surprising_trace) return;
  // A weight that has held for long has had many chances to stray, so it takes more: 4 deviations
  // after 300 clicks, and 5 after 4,000. A false alarm of a busy value would shake every p.
  const float chances = std::max(slot.information[main_lane] / 100, 1.0F);
  const float deviations_squared = 3.5F * 3.5F + 3.5F * std::log(chances);
  if (slot.trace * slot.trace <= deviations_squared * (Step::trace_memory / 2)) return;
  // Most of the trace stays, so that a weight that is still far off is soon loosened again.
  slot.trace *= 0.7F;
  Belief belief = slot.belief(prior);
  belief.precision[main_lane] = std::min(belief.precision[main_lane], 1.0F);
  slot.set_lane(main_lane, belief, prior);
}

}  // namespace clickodds
