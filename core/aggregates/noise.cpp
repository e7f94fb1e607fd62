#include "core/aggregates/noise.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/failure.hpp"

namespace clickodds {

void add_noise(CountTables& tables, double sigma, std::mt19937_64& random,
               std::size_t memory_limit) {
  std::size_t all_cells = 0;
  for (const CountTable& table : tables.tables) {
    all_cells += tables.rows(table.fields) * tables.columns(table.fields) * tables.folds;
  }
  if (all_cells > memory_limit / sizeof(TableCell)) {
    throw Failure(
        "noise goes on empty cells too, and all {} cells do not fit in {} MB of memory. "
        "The largest fields are {}: merge values with --min-count or --max-values",
        all_cells, memory_limit >> 20, tables.largest_fields());
  }

  // The last bits of a sum of floats can betray its terms, so only digits that matter are kept.
  const double per_unit = std::pow(10, std::max(0.0, std::ceil(2 - std::log10(sigma))));
  std::normal_distribution<double> noise(0, sigma);
  const auto blur = [&](double& number) {
    number = std::round((number + noise(random)) * per_unit) / per_unit;
  };
  for (CountTable& table : tables.tables) {
    const std::size_t rows = tables.rows(table.fields);
    const std::size_t columns = tables.columns(table.fields);
    for (std::vector<TableCell>& cells : table.folds) {
      std::vector<TableCell> noisy;
      noisy.reserve(rows * columns);
      for (std::uint32_t a = 0; a < rows; ++a) {
        for (std::uint32_t b = 0; b < columns; ++b) noisy.push_back({a, b});
      }
      for (const TableCell& cell : cells) noisy[cell.a * columns + cell.b] = cell;
      for (TableCell& cell : noisy) {
        blur(cell.counts.count);
        blur(cell.counts.positives);
      }
      cells = std::move(noisy);
    }
  }
}

}  // namespace clickodds
