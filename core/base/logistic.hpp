#pragma once

#include <algorithm>
#include <cmath>

namespace clickodds {

/// Logits are held to this size, so that a probability is never exactly 0 or 1.
inline constexpr double max_logit = 30;

inline double sigmoid(double z) {
  return 1 / (1 + std::exp(-std::clamp(z, -max_logit, max_logit)));
}

/// ln(1 - p). Most p are small, and for them this series is right to 1 part in 10^12, and quicker.
inline double log_of_complement(double p) {
  if (p > 1.0 / 16) return std::log(1 - p);
  const double u = p / (p - 2);
  const double square = u * u;
  return u * (2 + square * (2.0 / 3 + square * (2.0 / 5 + square * (2.0 / 7))));
}

inline double log_loss(double p, bool label) {
  return -(label ? std::log(p) : log_of_complement(p));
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
