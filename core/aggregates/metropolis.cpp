#include "core/aggregates/metropolis.hpp"

#include <boost/random/discrete_distribution.hpp>
#include <cmath>

namespace clickodds {

/// Q(a | x_j) for one table, as an alias table over the listed cells of each x_j.
class MetropolisStep::Proposal {
 public:
  Proposal(const FitProblem& problem, const TargetTable& table, std::size_t field)
      : table_(&table), is_first_(table.fields.first == field), values_(problem.sizes[field]) {
    rows_.resize(table.slots.size() / values_);
    std::vector<std::vector<double>> weights(rows_.size());
    for (const TargetCell& cell : table.cells) {
      const std::size_t given = is_first_ ? cell.b : cell.a;
      rows_[given].values.push_back(is_first_ ? cell.a : cell.b);
      weights[given].push_back(static_cast<double>(cell.likely_count));
    }
    for (std::size_t given = 0; given < rows_.size(); ++given) {
      // One outcome more stands for the ε of all values together.
      weights[given].push_back(static_cast<double>(epsilon) * static_cast<double>(values_));
      rows_[given].outcome = Alias(weights[given].begin(), weights[given].end());
    }
  }

  /// Chain m's value of the table's other field.
  [[nodiscard]] std::size_t given(const ChainBlock& chains, std::size_t m) const {
    if (table_->fields.is_single()) return 0;
    return chains.x[is_first_ ? table_->fields.second : table_->fields.first][m];
  }

  ValueIndex draw(std::size_t given, std::mt19937_64& random) const {
    const Row& row = rows_[given];
    const std::size_t outcome = row.outcome(random);
    if (outcome < row.values.size()) return row.values[outcome];
    return static_cast<ValueIndex>(random() % values_);
  }

  /// Q(a | given), not normalized.
  [[nodiscard]] float weight(std::size_t a, std::size_t given) const {
    const std::size_t slot = is_first_ ? table_->slot(a, given) : table_->slot(given, a);
    return epsilon + (slot < table_->cells.size() ? table_->cells[slot].likely_count : 0);
  }

 private:
  static constexpr float epsilon = 0.05F;

  using Alias = boost::random::discrete_distribution<std::uint32_t, double>;

  struct Row {
    std::vector<ValueIndex> values;
    Alias outcome;
  };

  const TargetTable* table_;
  bool is_first_;
  std::size_t values_;
  std::vector<Row> rows_;
};

MetropolisStep::MetropolisStep(const FitProblem& problem, const Conditional& conditional) {
  const std::size_t field = conditional.field();
  for (const Conditional::Link& link : conditional.links()) {
    proposals_.emplace_back(problem, problem.tables[link.table], field);
  }
  if (proposals_.empty()) proposals_.emplace_back(problem, problem.tables[field], field);
}

MetropolisStep::MetropolisStep(MetropolisStep&&) noexcept = default;
MetropolisStep& MetropolisStep::operator=(MetropolisStep&&) noexcept = default;
MetropolisStep::~MetropolisStep() = default;

// Most of the time goes on cache misses. Each stage runs over all chains, so that they overlap.
void MetropolisStep::operator()(const Conditional& conditional, ChainBlock& chains) const {
  ChainBlock::Column<ValueIndex>& current = chains.x[conditional.field()];
  ChainBlock::Column<ValueIndex> proposed{};
  ChainBlock::Column<float> gain{};  // W(a') - W(a)
  ChainBlock::Column<float> bias{};  // Q(a') / Q(a)
  const Proposal& proposal = proposals_[chains.random() % proposals_.size()];

  for (std::size_t m = 0; m < ChainBlock::size; ++m) {
    proposed[m] = proposal.draw(proposal.given(chains, m), chains.random);
  }
  for (std::size_t m = 0; m < ChainBlock::size; ++m) {
    const std::size_t given = proposal.given(chains, m);
    bias[m] = proposal.weight(proposed[m], given) / proposal.weight(current[m], given);
    const float* row = conditional.own_row(chains.y[m]);
    gain[m] = row[proposed[m]] - row[current[m]];
  }
  for (const Conditional::Link& link : conditional.links()) {
    for (std::size_t m = 0; m < ChainBlock::size; ++m) {
      const float* row = conditional.row(link, chains.x[link.other_field][m], chains.y[m]);
      gain[m] += row[proposed[m]] - row[current[m]];
    }
  }
  for (std::size_t m = 0; m < ChainBlock::size; ++m) {
    if (chains.uniform() * bias[m] < std::exp(gain[m])) current[m] = proposed[m];
  }
}

}  // namespace clickodds
