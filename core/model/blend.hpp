#pragma once

#include <array>

#include "core/model/optimizer.hpp"
#include "core/model/slot.hpp"

namespace clickodds {

/// Mixes the lanes' logits into the one that is served:
///
///     z = intercept + sum of share[k] z[k]        the shares are at least 0 and add up to 1
///
/// That is still one logistic model. Shares and intercept are themselves a small logistic
/// regression on the lanes' progressive predictions, fitted by a Kalman filter that forgets in
/// proportion to information. The intercept makes up for what averaging logits costs in mean p.
struct Blend {
  static constexpr std::size_t size = lane_count + 1;

  LaneSums share{1, 0, 0, 0};
  double intercept = 0;
  std::array<std::array<double, size>, size> covariance{};

  /// Equal shares, all in doubt.
  static Blend undecided();

  [[nodiscard]] double mix(const LaneSums& z) const {
    double sum = 0;
    for (std::size_t k = 0; k < lane_count; ++k) sum += share[k] * z[k];
    return sum;
  }

  /// `q` is the blend's own prediction of the target.
  void learn(const LaneSums& z, double q, const Target& target);
};

}  // namespace clickodds
