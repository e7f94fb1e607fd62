#pragma once

#include <vector>

#include "core/model/weights.hpp"

namespace clickodds {

/// The bias and the weights of `(absent)` as `coefficients` and `explain` give them: as served, and
/// relative to a new value of each field or to the number 0, which then count 0.
class Listing {
 public:
  Listing(const Weights& weights, const FeatureSettings& settings);

  [[nodiscard]] double bias() const { return bias_; }
  /// Empty for a field whose absence counts 0.
  [[nodiscard]] std::optional<double> absent_weight(FieldNumber field) const {
    return absent_[field];
  }

 private:
  double bias_;
  std::vector<std::optional<double>> absent_;  ///< By number.
};

}  // namespace clickodds
