#pragma once

#include <algorithm>

#include "core/model/optimizer.hpp"

namespace clickodds {

/// Notices that much of what the weights know has stopped being true. It is a CUSUM test of "the
/// logit's spread about its mean is right" against "half of it is". To second order in
/// d = z - mean z, an event's log likelihood ratio is  -(y - q) d / 2 - q (1 - q) d^2 / 8.
struct ShiftDetector {
  double mean_logit = 0;
  double information = 0;  ///< Behind `mean_logit`.
  double evidence = 0;     ///< In nats.

  /// True when the evidence is overwhelming; the test then starts again.
  bool observe(double z, double q, const Target& target) {
    constexpr double memory = 200;
    constexpr double threshold = 25;
    const double h = target.weight * q * (1 - q);
    information = std::min(information, memory) + h;
    mean_logit += (z - mean_logit) * h / information;

    // The clamps keep a few wild or heavy events from deciding.
    const double d = std::clamp(z - mean_logit, -3.0, 3.0);
    const double error = target.weight * ((target.label ? 1 : 0) - q);
    evidence = std::max(0.0, evidence + std::clamp(-error * d / 2 - h * d * d / 8, -2.0, 2.0));
    if (evidence < threshold) return false;
    evidence = 0;
    return true;
  }
};

/// Notices that the base rate has jumped, with a CUSUM test each way for a logit that is off by
/// d = 0.4. To second order, an event's log likelihood ratio is  (y - q) d - q (1 - q) d^2 / 2.
struct JumpDetector {
  /// For the bias, which then follows within a few hundred clicks.
  static constexpr float added_variance = 0.01F;

  double rise = 0;  ///< In nats.
  double fall = 0;

  bool observe(double q, const Target& target) {
    constexpr double d = 0.4;
    constexpr double threshold = 12;
    const double gain = target.weight * ((target.label ? 1 : 0) - q) * d;
    const double cost = target.weight * q * (1 - q) * d * d / 2;
    rise = std::max(0.0, rise + std::clamp(gain - cost, -2.0, 2.0));
    fall = std::max(0.0, fall + std::clamp(-gain - cost, -2.0, 2.0));
    if (std::max(rise, fall) <= threshold) return false;
    rise = fall = 0;
    return true;
  }
};

}  // namespace clickodds
