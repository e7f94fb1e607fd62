#include "core/model/blend.hpp"

#include <algorithm>
#include <cmath>

namespace clickodds {
namespace {

using BlendVector = std::array<double, Blend::size>;

/// Adds doubt about the shares, in the directions that keep their sum, and about the intercept.
void add_doubt(Blend& blend, double of_shares, double of_intercept) {
  for (std::size_t i = 0; i < lane_count; ++i) {
    for (std::size_t j = 0; j < lane_count; ++j) {
      blend.covariance[i][j] += of_shares * ((i == j ? 1 : 0) - 1.0 / lane_count);
    }
  }
  blend.covariance[lane_count][lane_count] += of_intercept;
}

}  // namespace

Blend Blend::undecided() {
  Blend blend;
  blend.share.fill(1.0 / lane_count);
  add_doubt(blend, 0.05, 0.003);
  return blend;
}

void Blend::learn(const LaneSums& z, double q, const Target& target) {
  constexpr double widest_dissent = 8;
  const double mean = mix(z);
  BlendVector x{};
  for (std::size_t k = 0; k < lane_count; ++k) {
    x[k] = std::clamp(z[k] - mean, -widest_dissent, widest_dissent);
  }
  x[lane_count] = 1;

  BlendVector direction{};
  double variance = 0;
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) direction[j] += covariance[i][j] * x[i];
  }
  for (std::size_t i = 0; i < size; ++i) variance += direction[i] * x[i];

  const double h = target.weight * q * (1 - q);
  const double error = target.weight * ((target.label ? 1 : 0) - q);
  // The second bound keeps one heavy event from moving the logit by more than 1.
  const double k = 1 / std::max(1 + h * variance, std::abs(error) * variance);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j)
      covariance[i][j] -= direction[i] * direction[j] * (h * k);
  }
  const double information = std::min(h, 1.0);
  add_doubt(*this, 1e-5 * information, 1e-7 * information);

  intercept += direction[lane_count] * k * error;
  double total = 0;
  for (std::size_t i = 0; i < lane_count; ++i) {
    total += share[i] = std::max(share[i] + direction[i] * k * error, 0.0);
  }
  for (double& part : share) part /= total;
}

}  // namespace clickodds
