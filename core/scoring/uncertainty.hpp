#pragma once

#include "core/model/weights.hpp"

namespace clickodds {

/// How unsure the model is of a logit. Features can be added in steps, as a batch's are.
///
///     V[k] = the sum over the features and the bias of v[k] x^2, in lane k
///     sd   = the mean of sqrt(V[k]), weighted by the lanes' shares
///
/// The lanes learn from the same events, so their errors add up and do not average out. The terms
/// for interactions have no variance, and add nothing.
class Uncertainty {
 public:
  /// The weights must have their variances.
  void add(const Weights& weights, const Features& features);
  [[nodiscard]] double logit_sd(const Weights& weights) const;

 private:
  /// A prior depends on how many features of its kind there are, which is known only at the end.
  struct Kind {
    std::size_t count = 0;
    float unseen = 0;  ///< The sum of x^2 over those that are still at their prior.
  };

  Lanes seen_{};
  Kind singles_;
  Kind crosses_;
};

}  // namespace clickodds
