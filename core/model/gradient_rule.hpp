#pragma once

#include <algorithm>
#include <cmath>

#include "core/model/optimizer.hpp"
#include "core/model/slot.hpp"

namespace clickodds {

/// One event's update under `sgd`, `adagrad` or `ftrl`. They use the main lane only, under a
/// prior that makes its evidence the weight. They leave slots open, and keep the sum of squared
/// gradients as the quick lane's information, and what the penalty took away as the trace.
class GradientRule {
 public:
  /// `error` is the gradient of the loss by the logit: weight (q - y).
  GradientRule(const OptimizerSettings& settings, double error, float dither)
      : kind_(settings.kind),
        rate_(settings.rate()),
        l1_(settings.l1),
        l2_(settings.l2),
        error_(error),
        dither_(dither) {}

  /// The same update without penalties, for the bias.
  [[nodiscard]] GradientRule unpenalized() const {
    GradientRule rule = *this;
    rule.l1_ = rule.l2_ = 0;
    return rule;
  }

  void operator()(Slot& slot, float x) const {
    const double g = error_ * x;
    const double w = slot.evidence[main_lane];
    // G is capped, so that steps never die away.
    const double old_g2 = slot.information[quick_lane];
    const double g2 = std::clamp(old_g2 + g * g, 1e-30, max_g2);
    const double inverse_step =
        kind_ == Optimizer::sgd ? 1 / rate_ : (beta + std::sqrt(g2)) / rate_;

    // Proximal step:    w = shrink(w / step - g, l1) / (1 / step + l2).
    // FTRL-Proximal (McMahan et al. 2013) is the same with a pull that remembers what the penalty
    // took away: their z is -(w / step + lost), where `lost` is l2 w + l1 sign(w) unless w is 0.
    const double lost = kind_ == Optimizer::ftrl ? slot.trace : 0;
    const double pull = w * inverse_step + lost - g;
    const double shrunk = std::copysign(std::max(std::abs(pull) - l1_, 0.0), pull);
    const double next = std::clamp(shrunk / (inverse_step + l2_), -max_weight, max_weight);

    const Lanes sums =
        add_dithered(Lanes{slot.evidence[main_lane], slot.information[quick_lane]},
                     Lanes{static_cast<float>(next - w), static_cast<float>(g2 - old_g2)}, dither_);
    slot.evidence[main_lane] = next == 0 ? 0 : sums[0];
    slot.information[quick_lane] = sums[1];
    slot.trace = static_cast<float>(pull - shrunk + l2_ * next);
    slot.owner.used = 1;
  }

 private:
  static constexpr double beta = 0.5;
  static constexpr double max_g2 = 16384;
  static constexpr double max_weight = 1000;

  Optimizer kind_;
  double rate_;
  double l1_;
  double l2_;
  double error_;
  float dither_;
};

}  // namespace clickodds
