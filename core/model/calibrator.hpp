#pragma once

#include <algorithm>
#include <cmath>

#include "core/model/optimizer.hpp"

namespace clickodds {

/// A last term of the bias, which keeps the sum of p equal to the sum of clicks in the original
/// traffic. The offset correction is exact only for a model that misses nothing; one that does
/// runs low at large r. This term is fitted with a kept negative counted r times, which is right
/// for any model. It is a Kalman filter of one number, with a memory of about 1/floor clicks.
struct Calibrator {
  double trim = 0;
  double variance = 0.003;

  /// `p` is the served probability, which includes `trim`.
  void learn(double p, const Target& target) {
    constexpr double floor = 0.0005;
    const bool stands_for_more = !target.label && target.offset != 0;
    const double weight = target.weight * (stands_for_more ? std::exp(target.offset) : 1);
    const double h = weight * p * (1 - p);
    const double error = weight * ((target.label ? 1 : 0) - p);
    // The second bound keeps one heavy event from moving the bias by more than 0.05.
    const double k = 1 / std::max(1 + h * variance, 20 * std::abs(error) * variance);
    trim += variance * k * error;
    variance -= (variance * variance - floor * floor) * k * h;
  }
};

}  // namespace clickodds
