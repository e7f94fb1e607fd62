#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "core/aggregates/solver.hpp"
#include "core/aggregates/tables.hpp"

namespace clickodds {

struct PenaltySearch {
  SolverOptions solver;               ///< For each trial fit. Its penalties are the starting point.
  std::vector<std::size_t> held_out;  ///< Each of these folds judges a fit to all the others.
  bool vary_single = true;
  bool vary_pair = true;
  /// Hears each trial's penalties, and its held-out log loss less that of the best before it.
  std::function<void(Penalties, double loss_change)> observer;
};

/// Chooses penalties by cross-validation, without rows. Tables do not give the held-out loss, but
/// they give its gradient, so for nearby fits A and B the trapezoid rule gives the difference
///
///     loss(B) - loss(A) ≈ Σ_k (c_k (r_k^A + r_k^B)/2 - s_k) (θ_k^B - θ_k^A)
///
/// over the held-out cells k, where r is a fit's click rate in the cell. The search walks downhill
/// by factors of 3, first along the pair penalty and then along the single one.
///
/// But r is the rate among rows like those that were fitted, so the rule cannot see a fit learn
/// sparse cells by heart. A step to a lighter penalty must therefore also lower
///
///     N mean_m (ln(1 + e^z_m) - π z_m) + Σ_k (π c_k - s_k) θ_k,
///
/// which is the held-out loss itself, with z taken on chains that were fitted to the held-out fold.
Penalties choose_penalties(const CountTables& tables, double sigma, const PenaltySearch& search);

}  // namespace clickodds
