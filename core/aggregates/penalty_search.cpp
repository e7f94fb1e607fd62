#include "core/aggregates/penalty_search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/aggregates/problem.hpp"
#include "core/base/logistic.hpp"

namespace clickodds {
namespace {

constexpr double penalty_factor = 3;
constexpr int max_penalty_moves = 5;

/// A fold to judge by, and the rest to fit to.
struct FoldSplit {
  FitProblem training;
  std::vector<std::vector<CellCounts>> held_out;  ///< Parallel to the training tables and cells.
  CellCounts held_out_total;
  std::vector<ChainBlock> stand_ins;  ///< For the held-out rows. None for noisy tables.
};

FoldSplit split_off(const CountTables& tables, double sigma, std::size_t fold,
                    const SolverOptions& solver) {
  FoldSplit split{FitProblem(tables, sigma, {.held_out = fold})};
  if (sigma == 0) {  // With noise, a fit does not trust a sparse cell enough to learn it by heart.
    const FitProblem alone(tables, sigma, {.held_out = fold, .only_held_out = true});
    split.stand_ins = solve(alone, solver).chains;
  }
  // As the rest of the whole, the held-out fold has its noise reconciled too.
  const FitProblem whole(tables, sigma);
  split.held_out_total = whole.total - split.training.total;
  for (std::size_t t = 0; t < whole.tables.size(); ++t) {
    std::vector<CellCounts>& cells = split.held_out.emplace_back();
    cells.reserve(split.training.tables[t].cells.size());
    for (const TargetCell& part : split.training.tables[t].cells) {
      const TargetCell& all = whole.tables[t].cells[whole.tables[t].slot(part.a, part.b)];
      cells.push_back({static_cast<double>(all.count - part.count),
                       static_cast<double>(all.positives - part.positives)});
    }
  }
  return split;
}

struct LossChange {
  double value = 0;
  double noise_gain = 0;  ///< Its variance from noise on the held-out cells, in units of sigma^2.
};

void add_loss_change(LossChange& change, const FoldSplit& split, const Solution& from,
                     const Solution& to) {
  // The bias is the θ of a cell that holds every row.
  const auto [rows, clicks] = split.held_out_total;
  change.value += (rows * split.training.rate() - clicks) * (to.bias - from.bias);
  for (std::size_t t = 0; t < split.held_out.size(); ++t) {
    for (std::size_t k = 0; k < split.held_out[t].size(); ++k) {
      const auto [c, s] = split.held_out[t][k];
      const CellEstimate& a = from.tables[t][k];
      const CellEstimate& b = to.tables[t][k];
      // A guess at the rate would credit this cell with what others explain, and favour
      // overfitting.
      if (!a.rate || !b.rate) continue;
      const auto r = static_cast<double>(*a.rate + *b.rate) / 2;
      const auto shift = static_cast<double>(b.theta - a.theta);
      change.value += (c * r - s) * shift;
      change.noise_gain += (1 + r * r) * shift * shift;
    }
  }
}

double score_of(const ChainBlock& block, std::size_t m, const FitProblem& problem,
                const Solution& fit) {
  double z = fit.bias;
  for (std::size_t t = 0; t < problem.tables.size(); ++t) {
    const TargetTable& table = problem.tables[t];
    const std::size_t a = block.x[table.fields.first][m];
    const std::size_t slot =
        table.fields.is_single() ? a : table.slot(a, block.x[table.fields.second][m]);
    if (slot < table.cells.size()) z += static_cast<double>(fit.tables[t][slot].theta);
  }
  return z;
}

double loss_on_stand_ins(const FoldSplit& split, const Solution& fit) {
  const auto [rows, clicks] = split.held_out_total;
  const double pi = clicks / rows;
  const double rows_per_chain =
      rows / static_cast<double>(split.stand_ins.size() * ChainBlock::size);
  double loss = 0;
  for (const ChainBlock& block : split.stand_ins) {
    for (std::size_t m = 0; m < ChainBlock::size; ++m) {
      const double z = std::clamp(score_of(block, m, split.training, fit), -max_logit, max_logit);
      loss += rows_per_chain * (std::log1p(std::exp(z)) - pi * z);
    }
  }
  for (std::size_t t = 0; t < split.held_out.size(); ++t) {
    for (std::size_t k = 0; k < split.held_out[t].size(); ++k) {
      const auto [c, s] = split.held_out[t][k];
      loss += (pi * c - s) * static_cast<double>(fit.tables[t][k].theta);
    }
  }
  return loss;
}

class PenaltyWalk {
 public:
  PenaltyWalk(const CountTables& tables, double sigma, const PenaltySearch& search)
      : search_(&search), sigma_(sigma), best_(search.solver.penalties) {
    for (const std::size_t fold : search.held_out)
      splits_.push_back(split_off(tables, sigma, fold, search.solver));
    best_fits_ = fit_splits(best_);
  }

  /// Moves one penalty until both its neighbours are worse, and returns the lowest point of the
  /// parabola through the three.
  double descend(double Penalties::* penalty) {
    double factor = penalty_factor;
    std::optional<double> behind;  // How much worse the neighbour on the other side is.
    for (int moves = 0; moves < max_penalty_moves;) {
      const double ahead = try_move(penalty, factor);
      if (ahead < 0) {
        ++moves;
      } else if (behind) {
        const double bend = *behind + ahead;
        return best_.*penalty * std::pow(factor, bend > 0 ? (*behind - ahead) / (2 * bend) : 0);
      } else {
        factor = 1 / factor;
      }
      behind = std::abs(ahead);
    }
    return best_.*penalty;
  }

 private:
  /// Returns the change in held-out loss, and keeps the move if it is negative. The change is
  /// handicapped by one standard deviation of its noise, or noise alone could lead the walk astray.
  double try_move(double Penalties::* penalty, double factor) {
    Penalties trial = best_;
    trial.*penalty *= factor;
    std::vector<Solution> fits = fit_splits(trial);
    LossChange measured;
    for (std::size_t i = 0; i < splits_.size(); ++i) {
      add_loss_change(measured, splits_[i], best_fits_[i], fits[i]);
    }
    double change = measured.value + sigma_ * std::sqrt(measured.noise_gain);
    if (factor < 1 && sigma_ == 0) change = std::max(change, change_on_stand_ins(fits));
    if (search_->observer) search_->observer(trial, change);
    if (change < 0) {
      best_ = trial;
      best_fits_ = std::move(fits);
    }
    return change;
  }

  /// Less what the chains' own noise may account for, since this is the rougher measure.
  [[nodiscard]] double change_on_stand_ins(const std::vector<Solution>& fits) const {
    constexpr double allowed_nllh = 0.005;
    double change = 0;
    for (std::size_t i = 0; i < splits_.size(); ++i) {
      const auto [rows, clicks] = splits_[i].held_out_total;
      change -= allowed_nllh * rows * entropy(clicks / rows);
      change +=
          loss_on_stand_ins(splits_[i], fits[i]) - loss_on_stand_ins(splits_[i], best_fits_[i]);
    }
    return change;
  }

  /// Every trial has the same seed, so that much of the chains' noise cancels in a difference.
  [[nodiscard]] std::vector<Solution> fit_splits(Penalties penalties) const {
    SolverOptions options = search_->solver;
    options.penalties = penalties;
    std::vector<Solution> fits;
    fits.reserve(splits_.size());
    for (const FoldSplit& split : splits_) fits.push_back(solve(split.training, options));
    return fits;
  }

  const PenaltySearch* search_;
  double sigma_;
  std::vector<FoldSplit> splits_;
  Penalties best_;
  std::vector<Solution> best_fits_;
};

}  // namespace

Penalties choose_penalties(const CountTables& tables, double sigma, const PenaltySearch& search) {
  PenaltyWalk walk(tables, sigma, search);
  Penalties chosen = search.solver.penalties;
  if (search.vary_pair) chosen.pair = walk.descend(&Penalties::pair);
  if (search.vary_single) chosen.single = walk.descend(&Penalties::single);
  return chosen;
}

}  // namespace clickodds
