#include "core/aggregates/solver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/aggregates/calibration.hpp"
#include "core/aggregates/chains.hpp"
#include "core/aggregates/parallel_for.hpp"
#include "core/base/failure.hpp"

namespace clickodds {
namespace {

/// A single cell's θ steps this much further than a pair cell's, so that the main effects settle
/// in the singles, where the penalty is low.
constexpr float single_step_boost = 5;

/// The weight of the newest iteration in the running means c̄ and s̄.
constexpr float newest_share = 0.1F;

/// The constants of one iteration's update, for one table.
struct StepSizes {
  float theta = 0;
  float mu = 0;
  float lambda = 0;
  float momentum = 0;
  float averaging = 0;
  bool settled = false;
};

/// The parameters of one table, and the optimizer's memory of them.
class TableAscent {
 public:
  TableAscent(const FitProblem& problem, std::size_t table, std::size_t chains)
      : targets_(problem.tables[table].cells),
        pi_(static_cast<float>(problem.rate())),
        sigma_(static_cast<float>(problem.sigma)),
        rows_per_chain_(static_cast<float>(problem.total.count / static_cast<double>(chains))),
        theta_(targets_.size()) {
    const bool is_single = problem.tables[table].fields.is_single();
    const auto rows = static_cast<float>(problem.total.count);
    mu_.reserve(targets_.size());
    memory_.reserve(targets_.size());
    for (const TargetCell& cell : targets_) {
      mu_.push_back(is_single ? std::log(cell.likely_count / rows) : 0);
      memory_.push_back({.mu0 = mu_.back(), .c_bar = cell.likely_count, .r = pi_});
    }
    expected_.reserve(targets_.size() + 1);
  }

  void publish(Chains& chains, std::size_t table) const { chains.set(table, mu_, theta_); }

  void step(const Chains& chains, std::size_t table, const StepSizes& sizes) {
    chains.tally(table, expected_);
    misplaced_clicks_ = 0;
    for (std::size_t k = 0; k < targets_.size(); ++k) step_cell(k, sizes);
  }

  /// Σ|g| in the last step.
  [[nodiscard]] double misplaced_clicks() const { return misplaced_clicks_; }

  [[nodiscard]] std::vector<CellEstimate> estimates(float lambda) const {
    std::vector<CellEstimate> cells;
    cells.reserve(targets_.size());
    for (std::size_t k = 0; k < targets_.size(); ++k) {
      const Curvature curve = curvature(k);
      const Memory& memory = memory_[k];
      CellEstimate& cell = cells.emplace_back();
      cell.theta = memory.theta_bar;
      cell.precision = curve.w_theta * curve.h + lambda;
      if (memory.settled_c > 0) cell.rate = memory.settled_s / memory.settled_c;
    }
    return cells;
  }

 private:
  struct Memory {
    float mu0 = 0;
    float c_bar = 0;  ///< The running mean of ĉ.
    float r = 0;      ///< The running mean of ŝ, over c̄.
    float velocity = 0;
    float theta_bar = 0;  ///< The answer: θ averaged over iterations, the later ones most.
    float settled_c = 0;  ///< The sums of ĉ and ŝ over the second half of the iterations.
    float settled_s = 0;
  };

  struct Curvature {
    float n = 0;  ///< Along μ.
    float h = 0;  ///< Along θ.
    /// The shares of signal in the noisy c and s, by which each is trusted. 1 for exact tables.
    float w_mu = 1;
    float w_theta = 1;
  };

  /// h = n max(e(1-e), r(1-r)) for the observed rate e and the model's rate r. The larger of what
  /// the data and the model say is the safe one, as it gives the shorter step. Only earlier
  /// iterations count: a step size that depended on this one's noise would bias the fixed point.
  [[nodiscard]] Curvature curvature(std::size_t k) const {
    const float c = std::max(targets_[k].count, 0.0F);
    const float s = std::max(targets_[k].positives, 0.0F);
    const float c_bar = memory_[k].c_bar;
    const float r = memory_[k].r;
    const float prior_rows = 1 + 3 * sigma_;
    const float e =
        std::clamp((s + pi_ * prior_rows) / (c + prior_rows), 0.1F * pi_, 1 - 0.02F * (1 - pi_));
    const float spread = std::max(e * (1 - e), r * (1 - r));
    if (sigma_ == 0) {
      const float n = std::max(c, (c + c_bar) / 2);
      return {n, n * spread};
    }
    const float variance = sigma_ * sigma_;
    const float w_mu = c_bar / (c_bar + variance);
    const float n = std::max(c_bar, w_mu * c);
    const float h = n * spread;
    return {n, h, w_mu, h / (h + variance * (1 + r * r))};
  }

  void step_cell(std::size_t k, const StepSizes& sizes) {
    const float c = targets_[k].count;
    const float s = targets_[k].positives;
    const auto c_hat = static_cast<float>(expected_[k].count);
    const auto s_hat = static_cast<float>(expected_[k].positives);
    const auto [n, h, w_mu, w_theta] = curvature(k);
    Memory& memory = memory_[k];

    if (targets_[k].scores) {
      // s - ŝ mixes a wrong click rate in the cell with a wrong number of chains in it. Shrinking
      // the larger side to the smaller count leaves only the first.
      const float q = (std::max(c, 0.0F) + 1) / (c_hat + 1);
      const float g = q > 1 ? s / q - s_hat : s - s_hat * q;
      misplaced_clicks_ += static_cast<double>(std::abs(g));

      // A diagonal Newton step with Nesterov momentum. One chain stands for N/M rows, so a share
      // of that damps the cells which a single visit would throw.
      const float d = sizes.theta * (w_theta * g - sizes.lambda * theta_[k]) /
                      (w_theta * (h + 0.05F * rows_per_chain_) + sizes.lambda);
      memory.velocity = sizes.momentum * memory.velocity + d;
      theta_[k] += d + sizes.momentum * memory.velocity;
      memory.theta_bar += sizes.averaging * (theta_[k] - memory.theta_bar);
    }

    const float mu_step =
        (w_mu * (c - c_hat) - (mu_[k] - memory.mu0)) / (w_mu * (n + 0.5F * rows_per_chain_) + 1);
    mu_[k] += std::clamp(sizes.mu * mu_step, -1.0F, 1.0F);

    // The floor stops an unvisited cell's mean from decaying into subnormal numbers.
    memory.c_bar = std::max(memory.c_bar + newest_share * (c_hat - memory.c_bar), 1e-6F);
    memory.r += newest_share * (s_hat - memory.r * c_hat) / memory.c_bar;
    if (sizes.settled) {
      memory.settled_c += c_hat;
      memory.settled_s += s_hat;
    }
  }

  std::span<const TargetCell> targets_;
  float pi_;
  float sigma_;
  float rows_per_chain_;
  std::vector<float> mu_;
  std::vector<float> theta_;
  std::vector<Memory> memory_;
  std::vector<CellCounts> expected_;
  double misplaced_clicks_ = 0;
};

/// A row's score takes one step from each table, so the steps must shrink as tables are added, or
/// the direction that they all share overshoots. Momentum wins back the speed in the others.
StepSizes step_sizes(const FitProblem& problem, const SolverOptions& options, std::size_t table,
                     std::size_t iteration) {
  const bool is_single = table < problem.fields();
  const auto t = static_cast<float>(iteration);
  const auto singles = static_cast<float>(problem.fields());
  const auto pairs = static_cast<float>(problem.tables.size()) - singles;
  const float alpha = static_cast<float>(options.step) / (single_step_boost * singles + pairs);
  const Penalties& lambda = options.penalties;
  return {.theta = is_single ? single_step_boost * alpha : alpha,
          .mu = 1 / singles,
          .lambda = static_cast<float>(is_single ? lambda.single : lambda.pair),
          .momentum = std::min(0.9F, (t - 1) / (t + 2)),
          .averaging = 4 / (t + 3),
          .settled = 2 * iteration > options.iterations};
}

/// Divergence gives finite numbers, and how small a healthy misfit is depends on the noise and on
/// the chains. But the first iteration, at θ = 0, is a baseline that any fit has to match.
void require_convergence(std::span<const double> misfits) {
  const auto last = misfits.last((misfits.size() + 3) / 4);
  const double final_misfit =
      std::accumulate(last.begin(), last.end(), 0.0) / static_cast<double>(last.size());
  if (final_misfit <= 1.25 * misfits.front() + 0.02) return;
  throw Failure(
      "the fit diverged: it misplaces {:.1f}% of the clicks, and a constant misplaces "
      "{:.1f}%. Try a smaller --step, more --chains or larger penalties",
      100 * final_misfit, 100 * misfits.front());
}

}  // namespace

Solution solve(const FitProblem& problem, const SolverOptions& options,
               const IterationObserver& observer) {
  Chains chains(problem, options.chains, options.seed);
  std::vector<TableAscent> tables;
  tables.reserve(problem.tables.size());
  for (std::size_t t = 0; t < problem.tables.size(); ++t) {
    tables.emplace_back(problem, t, chains.size()).publish(chains, t);
  }

  const auto [rows, clicks] = problem.total;
  const double rarer_label = std::min(clicks, rows - clicks);
  std::vector<double> misfits;
  for (std::size_t iteration = 1; iteration <= options.iterations; ++iteration) {
    chains.sweep(options.threads);
    parallel_for(tables.size(), options.threads, [&](std::size_t t) {
      tables[t].step(chains, t, step_sizes(problem, options, t, iteration));
      tables[t].publish(chains, t);
    });

    double misplaced = 0;
    for (std::size_t t = 0; t < problem.fields(); ++t) misplaced += tables[t].misplaced_clicks();
    misfits.push_back(misplaced / (rarer_label * static_cast<double>(problem.fields())));
    if (observer) observer(iteration, misfits.back());
    if (!std::isfinite(misplaced)) break;
  }
  require_convergence(misfits);

  Solution solution;
  for (std::size_t t = 0; t < tables.size(); ++t) {
    solution.tables.push_back(tables[t].estimates(step_sizes(problem, options, t, 1).lambda));
  }
  solution.bias = calibrated_bias(problem, solution, chains, options.threads);
  solution.chains = chains.blocks();
  return solution;
}

}  // namespace clickodds
