#include "core/scoring/uncertainty.hpp"

#include <cmath>

#include "core/model/bayes_rule.hpp"

namespace clickodds {

void Uncertainty::add(const Weights& weights, const Features& features) {
  for (std::size_t i = 0; i < features.hashes.size(); ++i) {
    // An amount's variance is that of its weight at the reach of its range.
    const Range range = weights.range_of(features.hashes[i]);
    const float x =
        range.known() ? range.bound(features.x(i)) / range.reach() : range.bound(features.x(i));
    const Lanes variance = weights.variance_of(features.hashes[i]);
    Kind& kind = i < features.singles ? singles_ : crosses_;
    ++kind.count;
    kind.unseen += variance[0] == 0 ? x * x : 0;
    seen_ += variance * (x * x);
  }
}

double Uncertainty::logit_sd(const Weights& weights) const {
  const Lanes variance = weights.bias_variance + seen_ +
                         Prior::of_single(singles_.count).variance * singles_.unseen +
                         Prior::of_cross(crosses_.count).variance * crosses_.unseen;
  double sum = 0;
  double shares = 0;
  for (std::size_t k = 0; k < lane_count; ++k) {
    // A lane with a share below 0 only corrects the others. If all are so, they count alike.
    const double share = std::max(weights.mix.share[k], 1e-9);
    sum += share * std::sqrt(variance[k]);
    shares += share;
  }
  return sum / shares;
}

}  // namespace clickodds
