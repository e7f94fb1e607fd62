#include "core/scoring/uncertainty.hpp"

#include <cmath>

namespace clickodds {

void Uncertainty::add(const Weights& weights, const Features& features, const FieldLookup& lookup) {
  for (std::size_t i = 0; i < features.hashes.size(); ++i) {
    const std::uint32_t hash = features.hashes[i];
    const Range range = weights.range_of(hash);
    const float x = range.bound(features.x(i)) / range.scale();
    // The field's mean and spread are themselves estimates, so its prior counts for half.
    const Prior& prior = weights.fields->prior(lookup.numbers()[i]);
    variance_ += x * x / (weights.of(hash).belief(prior).precision - 0.5F * prior.precision);
  }
}

void Uncertainty::add_absent(const Weights& weights, const FieldLookup& lookup) {
  for (const FieldNumber field : lookup.absent()) {
    if ((*weights.fields)[field].training_only == 0)
      variance_ += 1 / weights.absent(field).precision;
  }
}

double Uncertainty::logit_sd(const Weights& weights) const {
  const Lanes variance = *weights.bias_variance + variance_;
  double sum = 0;
  double shares = 0;
  for (std::size_t k = 0; k < lane_count; ++k) {
    // If no lane has a share, they count alike.
    const double share = std::max(weights.mix.share[k], 1e-9);
    sum += share * std::sqrt(variance[k]);
    shares += share;
  }
  return sum / shares;
}

}  // namespace clickodds
