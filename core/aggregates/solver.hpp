#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/aggregates/chain_block.hpp"
#include "core/aggregates/problem.hpp"

namespace clickodds {

/// L2 penalties λ on θ, as precisions of a Gaussian prior: 1/C in scikit-learn's terms.
struct Penalties {
  double single = 3;
  double pair = 200;
};

struct SolverOptions {
  Penalties penalties;
  std::size_t chains = 4096;
  std::size_t iterations = 200;
  double step = 1;  ///< Multiplies the step size of θ.
  std::size_t threads = 1;
  std::uint64_t seed = 0;
};

struct CellEstimate {
  float theta = 0;
  float precision = 0;  ///< The objective's curvature along θ, penalty included.
  /// The model's click rate among the rows in this cell, if a chain came to measure it.
  std::optional<float> rate;
};

/// A logistic model with crosses: z(x) = bias + the θ of the cell that x falls in, in each table.
struct Solution {
  double bias = 0;
  std::vector<std::vector<CellEstimate>> tables;  ///< Parallel to the problem's tables and cells.
  std::vector<ChainBlock> chains;  ///< As they ended: imagined rows like those that were counted.
};

/// Hears after each iteration its number, from 1, and the share of the clicks that the model
/// misplaces in the single-field tables.
using IterationObserver = std::function<void(std::size_t iteration, double misfit)>;

/// Fits the Markov random field of Gilotte et al., "Learning a logistic model from aggregated
/// data" (AdKDD 2021), to counts c and label sums s of N rows with S clicks. It maximizes the
/// concave
///
///     c·μ + s·θ + S b - N log Z(μ, θ, b) - Σ λ θ²/2 - |μ - μ0|²/2,
///
/// whose gradients are c - ĉ and s - ŝ less the penalties, with ĉ and ŝ estimated by `Chains`.
/// The result depends on the seed but not on the threads. Throws Failure if the fit diverges.
Solution solve(const FitProblem& problem, const SolverOptions& options,
               const IterationObserver& observer = {});

}  // namespace clickodds
