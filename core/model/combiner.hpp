#pragma once

#include <array>

#include "core/model/mix.hpp"
#include "core/model/optimizer.hpp"

namespace clickodds {

/// Learns how far to trust each term, as a small logistic regression on their logits:
///
///     z = m + a + the sum of share[k] (z[k] - m)        m = the logit of the usual click rate
///
/// The terms for interactions are centred already, and lose no m. It is one Kalman filter with a
/// full covariance. No lane's share is negative. Their sum may be under 1, so the model can shrink
/// towards m when the lanes' logits do not last until they are bid on. The filter is slow, so the
/// order of events cannot sway it.
struct Combiner {
  static constexpr std::size_t size = term_count + 1;  ///< The shares, and then a.

  Logits share{1};
  double a = 0;
  double m = 0;
  double clicks = 0;  ///< Fading sums on the original scale, for m.
  double negatives = 0;
  std::array<double, size * size> covariance{};

  /// What is served.
  [[nodiscard]] Mix mix(Lanes lane_bias) const {
    Mix mix{share, a, lane_bias, m};
    mix.intercept += m * (1 - mix.of_lanes({1, 1, 1}));
    return mix;
  }

  /// Gives the lanes the shares of a new model.
  void start_afresh();
  /// Keeps what is served, and lets the shares move as freely as a new model's.
  void doubt_everything();

  /// Counts an event towards the usual click rate.
  void count(const Target& target);
  /// `z` is what the terms said of the event a label delay before it was learned.
  Prediction learn(const Logits& z, const Target& target);

 private:
  void limit_shares(double most);
  /// Makes these shares add up to `sum`, with everything else where it is most likely then.
  void move_sum(std::size_t begin, std::size_t end, double sum);
};

}  // namespace clickodds
