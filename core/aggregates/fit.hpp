#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "core/aggregates/problem.hpp"
#include "core/aggregates/solver.hpp"
#include "core/aggregates/tables.hpp"

namespace clickodds {

/// What is not set is chosen: penalties from the folds, the rest from the size of the tables.
struct FitOptions {
  std::optional<double> l2_single;
  std::optional<double> l2_pair;
  std::optional<std::size_t> chains;
  std::optional<std::size_t> iterations;
  double noise_sigma = 0;  ///< On each cell of each fold.
  double step = 1;
  std::size_t threads = 1;
  std::uint64_t seed = 0;
  std::size_t memory_limit = std::size_t{1} << 32;  ///< Bytes.

  /// Hears lines for a person to read, on the caller's thread.
  std::function<void(const std::string&)> on_progress = [](const std::string&) {};
};

struct TableFit {
  FitProblem problem;
  SolverOptions options;  ///< As they were chosen.
  Solution solution;
};

/// Learns a logistic model from count tables alone, which must have passed `check_consistency`.
/// Throws Failure if the fit diverges or, before allocating, if it would exceed the memory limit.
TableFit fit_tables(const CountTables& tables, const FitOptions& options);

}  // namespace clickodds
