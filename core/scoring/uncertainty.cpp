#include "core/scoring/uncertainty.hpp"

#include <cmath>

namespace clickodds {

void Uncertainty::add(const Weights& weights, const Features& features, const FieldLookup& lookup) {
  const auto add_one = [this](const Slot& slot, const Prior& prior, float x) {
    // The field's mean and spread are themselves estimates, so its prior counts for half.
    variance_ += x * x / (slot.belief(prior).precision - 0.5F * prior.precision);
  };
  for (std::size_t i = 0; i < features.hashes.size(); ++i) {
    const std::uint32_t hash = features.hashes[i];
    const Range range = weights.range_of(hash);
    add_one(weights.of(hash), weights.fields->prior(lookup.numbers()[i]),
            range.scaled(range.bound(features.x(i))));
  }
  for (std::size_t i = 0; const std::uint32_t hash : lookup.cross_hashes())
    add_one(weights.of_crosses().of(hash), weights.fields->prior(lookup.crosses()[i++]), 1);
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
