#pragma once

#include <vector>

#include "core/aggregates/chain_block.hpp"
#include "core/aggregates/conditional.hpp"
#include "core/aggregates/problem.hpp"

namespace clickodds {

/// Moves a field that has too many values for an exact draw, in time that does not depend on how
/// many. It picks a table that holds the field and proposes a value that occurs there with the
/// chain's other value x_j:
///
///     Q(a) ∝ c(a, x_j) + ε,      accepted with chance min(1, exp(W(a') - W(a)) Q(a) / Q(a'))
///
/// ε lets a chain leave a pair that never occurred. It is in the proposal as well as in the ratio,
/// so the step leaves the conditional exactly invariant.
class MetropolisStep {
 public:
  /// Keeps a reference to `problem`.
  MetropolisStep(const FitProblem& problem, const Conditional& conditional);
  MetropolisStep(MetropolisStep&& other) noexcept;
  MetropolisStep& operator=(MetropolisStep&& other) noexcept;
  ~MetropolisStep();

  /// Threads may step different blocks at once.
  void operator()(const Conditional& conditional, ChainBlock& chains) const;

 private:
  class Proposal;

  std::vector<Proposal> proposals_;
};

}  // namespace clickodds
