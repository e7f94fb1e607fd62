#include "core/aggregates/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "core/base/logistic.hpp"

namespace clickodds {
namespace {

using Thetas = std::vector<std::vector<float>>;  ///< By table and cell.

/// c·θ / N, without the cells of a single row: as Good and Turing have it, that is the share of new
/// rows whose cell is not listed, and scores 0. Each table has its own N, which suppressed cells
/// may leave short of the others'.
double mean_score_of_new_rows(const FitProblem& problem, const Thetas& thetas) {
  double mean = 0;
  for (std::size_t t = 0; t < thetas.size(); ++t) {
    double sum = 0;
    double rows = 0;
    for (std::size_t k = 0; k < thetas[t].size(); ++k) {
      const auto count = static_cast<double>(problem.tables[t].cells[k].count);
      if (count != 1) sum += count * static_cast<double>(thetas[t][k]);
      rows += count;
    }
    if (rows > 0) mean += sum / rows;
  }
  return mean;
}

std::vector<double> sample_scores(Chains& chains, const Thetas& thetas, std::size_t threads) {
  constexpr std::size_t sweeps = 8;  // Their noise is then well under that of θ.
  std::vector<double> scores(sweeps * chains.size());
  for (std::size_t sweep = 0; sweep < sweeps; ++sweep) {
    chains.sweep(threads);
    const std::span of_sweep = std::span(scores).subspan(sweep * chains.size(), chains.size());
    for (std::size_t t = 0; t < thetas.size(); ++t) chains.add_scores(t, thetas[t], of_sweep);
  }
  return scores;
}

}  // namespace

double calibrated_bias(const FitProblem& problem, const Solution& solution, Chains& chains,
                       std::size_t threads) {
  Thetas thetas;
  for (const auto& cells : solution.tables) {
    std::ranges::transform(cells, thetas.emplace_back(cells.size()).begin(), &CellEstimate::theta);
  }
  const std::vector<double> scores = sample_scores(chains, thetas, threads);
  const auto size = static_cast<double>(scores.size());
  const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / size;
  double variance = 1e-6;  // Keeps the tilt finite where the fields tell nothing.
  for (const double z : scores) variance += (z - mean) * (z - mean) / size;
  // θ has followed the noise on c, so with noise c·θ is biased.
  const double delta = problem.sigma > 0 ? 0 : mean_score_of_new_rows(problem, thetas) - mean;

  constexpr int newton_steps = 20;
  double bias = logit(problem.rate()) - mean;
  for (int step = 0; step < newton_steps; ++step) {
    double shortfall = 0;
    double slope = 1e-9;
    for (const double z : scores) {
      const double w = std::exp(std::clamp(delta * (z - mean) / variance, -3.0, 3.0));
      const double p = sigmoid(bias + z);
      shortfall += w * (problem.rate() - p);
      slope += w * p * (1 - p);
    }
    bias += std::clamp(shortfall / slope, -1.0, 1.0);
    if (std::abs(shortfall / slope) < 1e-7) break;
  }
  return bias;
}

}  // namespace clickodds
