#pragma once

#include "core/model/weights.hpp"

namespace clickodds {

/// How unsure the model is of a logit. Features can be added in steps, as a batch's are.
///
///     V[k] = the sum over the bias, features and absent fields of x^2 / precision, in lane k
///     sd   = the mean of sqrt(V[k]), weighted by the lanes' shares
///
/// The lanes learn from the same events, so their errors add up and do not average out. The terms
/// for interactions have no variance, and add nothing.
class Uncertainty {
 public:
  /// `lookup` must be of these features.
  void add(const Weights& weights, const Features& features, const FieldLookup& lookup);
  void add_absent(const Weights& weights, const FieldLookup& lookup);
  /// The weights must have their bias's variance.
  [[nodiscard]] double logit_sd(const Weights& weights) const;

 private:
  Lanes variance_{};
};

}  // namespace clickodds
