#include "core/aggregates/conditional.hpp"

#include <hwy/base.h>

#include <algorithm>

namespace clickodds {
namespace {

/// Discourages pairs that never occurred. Where fields determine each other, a chain can move only
/// by crossing such pairs, so it is mild. But a large table has so many that they would add up.
float unseen_pair_log_weight(const TargetTable& table) {
  return table.slots.size() <= 4096 ? -2 : -6;
}

constexpr float padding_log_weight = -1e6F;

}  // namespace

Conditional::Conditional(const FitProblem& problem, std::size_t field)
    : field_(field), values_(problem.sizes[field]), stride_(hwy::RoundUpTo(values_, lanes)) {
  std::size_t rows = 2;
  for (std::size_t t = problem.fields(); t < problem.tables.size(); ++t) {
    const auto [first, second] = problem.tables[t].fields;
    if (first != field && second != field) continue;
    const std::size_t other = first == field ? second : first;
    links_.push_back({t, other, rows});
    rows += 2 * problem.sizes[other];
  }
  rows_ = HugeArray<float>(rows * stride_);
  std::ranges::fill(rows_.span().first(2 * stride_), padding_log_weight);
  for (const Link& link : links_) {
    std::fill_n(&rows_[link.first_row * stride_], 2 * problem.sizes[link.other_field] * stride_,
                unseen_pair_log_weight(problem.tables[link.table]));
  }
}

void Conditional::set(const TargetTable& table, std::span<const float> mu,
                      std::span<const float> theta) {
  const bool is_first = table.fields.first == field_;
  const std::size_t other = is_first ? table.fields.second : table.fields.first;
  const std::size_t first_row =
      other == field_ ? 0 : std::ranges::find(links_, other, &Link::other_field)->first_row;
  for (std::size_t k = 0; k < table.cells.size(); ++k) {
    const std::size_t own_value = is_first ? table.cells[k].a : table.cells[k].b;
    const std::size_t other_value = is_first ? table.cells[k].b : table.cells[k].a;
    const std::size_t at = (first_row + 2 * other_value) * stride_ + own_value;
    rows_[at] = mu[k];
    rows_[at + stride_] = mu[k] + theta[k];
  }
}

}  // namespace clickodds
