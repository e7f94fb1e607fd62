#pragma once

#include <algorithm>
#include <cmath>

namespace clickodds {

/// Logits are held to this size, so that a probability is never exactly 0 or 1.
inline constexpr double max_logit = 30;

inline double sigmoid(double z) {
  return 1 / (1 + std::exp(-std::clamp(z, -max_logit, max_logit)));
}

inline double logit(double p) {
  return std::log(p / (1 - p));
}

/// The probability in the original traffic, given q from a model of traffic that kept 1 in r
/// negatives.
inline double rescale(double q, double r) {
  return q / (q + r * (1 - q));
}

/// In nats.
inline double entropy(double p) {
  return p <= 0 || p >= 1 ? 0 : -p * std::log(p) - (1 - p) * std::log1p(-p);
}

}  // namespace clickodds
