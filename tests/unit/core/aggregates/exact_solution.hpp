#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "tests/unit/core/aggregates/small_world.hpp"

namespace clickodds {

/// Maximizes the solver's objective by Newton's method, with expectations summed over every row
/// and label in place of chains. The unknowns are a log-normalizer, b, then μ and θ of each cell.
class ExactSolution {
 public:
  ExactSolution(const SmallWorld& world, const FitProblem& problem, Penalties penalties)
      : problem_(&problem) {
    add_unknown(problem.total.count, 0, 0);
    w_[0] = std::log(problem.total.count - problem.total.positives);
    add_unknown(problem.total.positives, 0, logit(problem.rate()));
    for (const TargetTable& table : problem.tables) {
      first_.push_back(w_.size());
      const bool is_single = table.fields.is_single();
      for (const TargetCell& cell : table.cells) {
        add_unknown(cell.count, 1, is_single ? std::log(cell.count / problem.total.count) : 0);
        add_unknown(cell.positives, is_single ? penalties.single : penalties.pair, 0);
      }
    }
    for (int iteration = 0; iteration < 100 && !converged_; ++iteration) newton_step(world);
  }

  [[nodiscard]] bool converged() const { return converged_; }

  /// The chance of a click.
  double operator()(const std::vector<std::size_t>& x) const {
    return sigmoid(log_weight(x, true) - log_weight(x, false));
  }

 private:
  void add_unknown(double observed, double penalty, double centre) {
    observed_.push_back(observed);
    penalty_.push_back(penalty);
    centre_.push_back(centre);
    w_.push_back(centre);
  }

  [[nodiscard]] std::vector<std::size_t> unknowns(const std::vector<std::size_t>& x, bool y) const {
    std::vector<std::size_t> found{0};
    if (y) found.push_back(1);
    for (std::size_t t = 0; t < first_.size(); ++t) {
      found.push_back(first_[t] + 2 * SmallWorld::slot(problem_->tables[t], x));
      if (y) found.push_back(found.back() + 1);
    }
    return found;
  }

  [[nodiscard]] double log_weight(const std::vector<std::size_t>& x, bool y) const {
    double sum = 0;
    for (const std::size_t i : unknowns(x, y)) sum += w_[i];
    return sum;
  }

  void newton_step(const SmallWorld& world) {
    // The Hessian, with the gradient as its last column.
    const std::size_t n = w_.size();
    std::vector system(n, std::vector<double>(n + 1));
    for (std::size_t i = 0; i < n; ++i) {
      system[i][i] = penalty_[i];
      system[i][n] = observed_[i] - penalty_[i] * (w_[i] - centre_[i]);
    }
    for (const SmallWorld::State& state : world.states()) {
      for (const bool y : {false, true}) {
        const double expected = std::exp(log_weight(state.x, y));
        const std::vector<std::size_t> active = unknowns(state.x, y);
        for (const std::size_t i : active) {
          system[i][n] -= expected;
          for (const std::size_t j : active) system[i][j] += expected;
        }
      }
    }
    for (std::size_t pivot = 0; pivot < n; ++pivot) {
      for (std::size_t i = 0; i < n; ++i) {
        const double factor = i == pivot ? 0 : system[i][pivot] / system[pivot][pivot];
        for (std::size_t j = pivot; j <= n; ++j) system[i][j] -= factor * system[pivot][j];
      }
    }
    const auto step = [&](std::size_t i) { return system[i][n] / system[i][i]; };
    double longest = 0;
    for (std::size_t i = 0; i < n; ++i) longest = std::max(longest, std::abs(step(i)));
    for (std::size_t i = 0; i < n; ++i) w_[i] += step(i) / std::max(1.0, longest);
    converged_ = longest < 1e-6;
  }

  const FitProblem* problem_;
  std::vector<std::size_t> first_;  ///< Each table's first unknown.
  std::vector<double> observed_;
  std::vector<double> penalty_;
  std::vector<double> centre_;
  std::vector<double> w_;
  bool converged_ = false;
};

}  // namespace clickodds
