#pragma once

#include <cstddef>

#include "core/aggregates/chains.hpp"
#include "core/aggregates/problem.hpp"
#include "core/aggregates/solver.hpp"

namespace clickodds {

/// The intercept b that gives the solution's θ the tables' click rate π. A few more sweeps of the
/// chains stand in for the rows, with the scores z_m = K(x_m)·θ:
///
///     Σ_m w_m (sigmoid(b + z_m) - π) = 0,     w_m = exp(δ z_m / var z),     δ = c·θ / N - mean z.
///
/// The intercept that the chains ran with will not do. It suits the θ of one iteration, whose noise
/// spreads the scores and so raises the mean p of rare clicks, and the answer is an average without
/// that noise. And where fields follow from one another, the chains hardly move and are a poor
/// sample of the rows. Exact tables give the rows' mean score, and w tilts the sample onto it.
double calibrated_bias(const FitProblem& problem, const Solution& solution, Chains& chains,
                       std::size_t threads);

}  // namespace clickodds
