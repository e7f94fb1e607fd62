#include "core/aggregates/problem.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace clickodds {
namespace {

/// Every cell of a table, row by row.
using CountGrid = std::vector<CellCounts>;

CellCounts sum_of(const std::vector<CellCounts>& counts) {
  return std::accumulate(counts.begin(), counts.end(), CellCounts{});
}

CellCounts share_of(CellCounts counts, std::size_t parts) {
  return counts * (1 / static_cast<double>(parts));
}

CountGrid add_folds(const CountTables& source, const CountTable& table, FoldChoice folds) {
  const std::size_t columns = source.columns(table.fields);
  CountGrid grid(source.rows(table.fields) * columns);
  for (std::size_t fold = 0; fold < source.folds; ++fold) {
    if (!folds.includes(fold)) continue;
    for (const TableCell& cell : table.folds[fold]) grid[cell.a * columns + cell.b] += cell.counts;
  }
  return grid;
}

/// The least change, in squares, that gives a grid these margins: each row's and each column's
/// shortfall is spread evenly over its cells, and the total's, now added twice, is taken off once.
void impose_margins(CountGrid& grid, std::vector<CellCounts> rows,
                    std::vector<CellCounts> columns) {
  for (std::size_t k = 0; k < grid.size(); ++k) {
    rows[k / columns.size()] += grid[k] * -1;
    columns[k % columns.size()] += grid[k] * -1;
  }
  const CellCounts overlap = share_of(sum_of(rows), grid.size());
  for (std::size_t k = 0; k < grid.size(); ++k) {
    grid[k] += share_of(rows[k / columns.size()], columns.size()) +
               share_of(columns[k % columns.size()], rows.size()) - overlap;
  }
}

TargetCell make_target(std::size_t a, std::size_t b, CellCounts counts, double likely_count) {
  return {.a = static_cast<ValueIndex>(a),
          .b = static_cast<ValueIndex>(b),
          .count = static_cast<float>(counts.count),
          .positives = static_cast<float>(counts.positives),
          .likely_count = static_cast<float>(likely_count)};
}

TargetTable single_targets(std::uint32_t field, const std::vector<CellCounts>& counts,
                           double sigma) {
  TargetTable table{.fields = {field, field}, .cells = {}, .slots = {}};
  for (std::uint32_t a = 0; a < counts.size(); ++a) {
    const double likely = std::max({counts[a].count, 0.1 * sigma, 0.01});
    table.cells.push_back(make_target(a, 0, counts[a], likely));
    table.slots.push_back(a);
  }
  return table;
}

TargetTable pair_targets(const FitProblem& problem, const CountTables& source, FieldPair fields,
                         const CountGrid& grid) {
  const std::vector<TargetCell>& rows = problem.tables[fields.first].cells;
  const std::vector<TargetCell>& columns = problem.tables[fields.second].cells;
  const std::optional<std::uint32_t> absent_a = source.fields[fields.first].find("");
  const std::optional<std::uint32_t> absent_b = source.fields[fields.second].find("");
  const double sigma = problem.sigma;

  // A noisy cell is kept however small: treating those under 2σ as unseen loses far more.
  const auto is_listed = [&](const CellCounts& counts) { return sigma > 0 || counts.count > 0; };
  const auto listed = static_cast<std::uint32_t>(std::ranges::count_if(grid, is_listed));
  TargetTable table{fields, columns.size(), {}, std::vector<std::uint32_t>(grid.size(), listed)};
  table.cells.reserve(listed);

  for (std::size_t k = 0; k < grid.size(); ++k) {
    if (!is_listed(grid[k])) continue;
    const std::size_t a = k / columns.size();
    const std::size_t b = k % columns.size();
    const double c = grid[k].count;
    const double if_independent = static_cast<double>(rows[a].likely_count) *
                                  static_cast<double>(columns[b].likely_count) /
                                  problem.total.count;
    const double likely = c > 2.5 * sigma ? c : std::min(if_independent, std::max(c, 0.1 * sigma));
    table.slots[k] = static_cast<std::uint32_t>(table.cells.size());
    table.cells.push_back(make_target(a, b, grid[k], likely));
    table.cells.back().scores = a != absent_a && b != absent_b;
  }
  return table;
}

}  // namespace

FitProblem::FitProblem(const CountTables& source, double cell_sigma, FoldChoice folds)
    : total(pooled_total(source, folds)),
      sigma(cell_sigma * std::sqrt(folds.count_among(source.folds))) {
  std::vector<std::vector<CellCounts>> margins;
  for (std::uint32_t field = 0; field < source.fields.size(); ++field) {
    std::vector<CellCounts>& values = margins.emplace_back(pooled_margin(source, field, folds));
    if (sigma > 0) {
      const CellCounts shortfall = share_of(total - sum_of(values), values.size());
      for (CellCounts& value : values) value += shortfall;
    }
    sizes.push_back(values.size());
    tables.push_back(single_targets(field, values, sigma));
  }
  for (const CountTable& table : source.tables) {
    if (table.fields.is_single()) continue;
    CountGrid grid = add_folds(source, table, folds);
    if (sigma > 0) impose_margins(grid, margins[table.fields.first], margins[table.fields.second]);
    tables.push_back(pair_targets(*this, source, table.fields, grid));
  }
}

std::size_t FitProblem::cells() const {
  std::size_t sum = 0;
  for (const TargetTable& table : tables) sum += table.cells.size();
  return sum;
}

}  // namespace clickodds
