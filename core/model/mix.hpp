#pragma once

#include <array>

#include "core/model/lanes.hpp"

namespace clickodds {

/// The logit of each lane, and then the two terms for interactions, which are 0 without them.
inline constexpr std::size_t term_count = lane_count + 2;
using Logits = std::array<double, term_count>;
inline constexpr std::size_t pairs_term = lane_count;
inline constexpr std::size_t network_term = lane_count + 1;

/// How the terms become the logit that is served:  z = intercept + the sum of share[k] z[k].
/// A mix of the lanes is still one logistic model, with one weight for each feature.
struct Mix {
  Logits share{1};
  double intercept = 0;
  Lanes lane_bias{};  ///< Part of each lane's logit.
  double centre = 0;  ///< The logit of the usual click rate.

  [[nodiscard]] double of_lanes(const LaneSums& z) const {
    double sum = 0;
    for (std::size_t k = 0; k < lane_count; ++k) sum += share[k] * z[k];
    return sum;
  }

  [[nodiscard]] Lanes lane_shares() const { return narrow({share[0], share[1], share[2]}); }
  [[nodiscard]] double bias() const { return intercept + of_lanes(widen(lane_bias)); }

  [[nodiscard]] double of(const Logits& z) const {
    double sum = intercept;
    for (std::size_t k = 0; k < term_count; ++k) sum += share[k] * z[k];
    return sum;
  }
};

}  // namespace clickodds
