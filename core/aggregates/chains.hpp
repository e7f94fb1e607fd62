#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/aggregates/chain_block.hpp"
#include "core/aggregates/conditional.hpp"
#include "core/aggregates/metropolis.hpp"
#include "core/aggregates/problem.hpp"

namespace clickodds {

/// Persistent Markov chains over rows and labels that follow the field
///
///     P(x, y) ∝ exp(K(x)·μ + y z(x)),      z(x) = b + K(x)·θ,
///
/// where K(x) marks the cell that x falls in, in each table. The parameters move little between
/// sweeps, so one sweep keeps the chains near equilibrium.
///
/// Threads may call `set` and `tally` at once for different tables, but not during `sweep`.
class Chains {
 public:
  /// `count` is rounded up to whole blocks. Keeps a reference to `problem`. Every table must be
  /// `set` before the first sweep.
  Chains(const FitProblem& problem, std::size_t count, std::uint64_t seed);

  [[nodiscard]] std::size_t size() const { return blocks_.size() * ChainBlock::size; }

  [[nodiscard]] const std::vector<ChainBlock>& blocks() const { return blocks_; }

  /// Sets the parameters of a table's listed cells.
  void set(std::size_t table, std::span<const float> mu, std::span<const float> theta);

  /// Redraws every field of every chain given its label, and then the label.
  void sweep(std::size_t threads);

  /// Estimates the table that the model expects of N rows, with one more cell for those unlisted:
  ///
  ///     ĉ = (N/M) Σ_m K(x_m),      ŝ = (N/M) Σ_m K(x_m) p(x_m).
  ///
  /// The chance p stands in for the drawn label, which removes that draw's noise.
  void tally(std::size_t table, std::vector<CellCounts>& expected) const;

  /// Adds to each chain's score the θ of its cell in a table, under other parameters than its own.
  void add_scores(std::size_t table, std::span<const float> theta, std::span<double> scores) const;

 private:
  /// Where a block's chains stood after the last sweep.
  struct Visits {
    std::vector<ChainBlock::Column<std::uint32_t>> slots;  ///< For each table.
    ChainBlock::Column<float> odds{};                      ///< exp(z), before b was settled.
    ChainBlock::Column<float> p{};
  };

  void score(const ChainBlock& block, Visits& visits) const;
  [[nodiscard]] float odds_factor() const;
  void redraw_labels();

  const FitProblem* problem_;
  float bias_;  ///< The intercept b, which each sweep sets to give the tables' click rate.
  std::vector<Conditional> conditionals_;
  std::vector<std::optional<MetropolisStep>> metropolis_;  ///< For the large fields.
  std::vector<std::vector<float>> theta_;                  ///< By slot, the unlisted one too.
  std::vector<ChainBlock> blocks_;
  std::vector<Visits> visits_;
};

}  // namespace clickodds
