#include "core/aggregates/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace clickodds {
namespace {

/// Which of a field's values keep their names. Absence is not a value, and is never merged.
std::vector<bool> frequent_values(const TableField& field, const std::vector<CellCounts>& counts,
                                  const RareValueRule& rule) {
  std::vector<std::size_t> by_count(counts.size());
  std::iota(by_count.begin(), by_count.end(), 0);
  std::ranges::stable_sort(by_count, std::greater{}, [&](auto v) { return counts[v].count; });

  std::vector<bool> keep(counts.size());
  std::size_t room = rule.max_values.value_or(counts.size());
  for (const std::size_t v : by_count) {
    const bool too_few = rule.min_count > 0 && counts[v].count < rule.min_count;
    if (field.values[v].empty()) {
      keep[v] = true;
    } else if (room > 0 && !too_few && field.values[v] != rare_table_value) {
      keep[v] = true;
      --room;
    }
  }
  return keep;
}

/// Drops the names not kept, and returns each old value's new index.
std::vector<std::uint32_t> renumber_values(TableField& field, const std::vector<bool>& keep) {
  const auto rare = static_cast<std::uint32_t>(std::count(keep.begin(), keep.end(), true));
  std::vector<std::uint32_t> index(keep.size(), rare);
  std::vector<std::string> kept;
  for (std::size_t v = 0; v < keep.size(); ++v) {
    if (!keep[v]) continue;
    index[v] = static_cast<std::uint32_t>(kept.size());
    kept.push_back(std::move(field.values[v]));
  }
  if (kept.size() < keep.size()) kept.emplace_back(rare_table_value);
  field.values = std::move(kept);
  return index;
}

}  // namespace

std::optional<std::uint32_t> TableField::find(std::string_view value) const {
  const auto found = std::ranges::find(values, value);
  if (found == values.end()) return std::nullopt;
  return static_cast<std::uint32_t>(found - values.begin());
}

std::size_t CountTables::listed_cells() const {
  std::size_t sum = 0;
  for (const CountTable& table : tables) {
    for (const std::vector<TableCell>& cells : table.folds) sum += cells.size();
  }
  return sum;
}

std::string CountTables::name(FieldPair pair) const {
  if (pair.is_single()) return fields[pair.first].name;
  return fmt::format("{}:{}", fields[pair.first].name, fields[pair.second].name);
}

std::string CountTables::largest_fields() const {
  std::vector<std::pair<std::size_t, std::string_view>> sizes;
  sizes.reserve(fields.size());
  for (const TableField& field : fields) sizes.emplace_back(field.values.size(), field.name);
  std::ranges::sort(sizes, std::greater{});
  sizes.resize(std::min<std::size_t>(sizes.size(), 3));

  std::string text;
  for (const auto& [size, field] : sizes) {
    text += fmt::format("{}{} ({} values)", text.empty() ? "" : ", ", field, size);
  }
  return text;
}

std::vector<CellCounts> margin(const CountTables& tables, const CountTable& table,
                               std::uint32_t field, FoldChoice folds) {
  std::vector<CellCounts> sums(tables.fields[field].values.size());
  for (std::size_t fold = 0; fold < tables.folds; ++fold) {
    if (!folds.includes(fold)) continue;
    for (const TableCell& cell : table.folds[fold]) {
      sums[field == table.fields.first ? cell.a : cell.b] += cell.counts;
    }
  }
  return sums;
}

std::vector<CellCounts> pooled_margin(const CountTables& tables, std::uint32_t field,
                                      FoldChoice folds) {
  std::vector<CellCounts> pooled(tables.fields[field].values.size());
  double total_weight = 0;
  for (const CountTable& table : tables.tables) {
    if (table.fields.first != field && table.fields.second != field) continue;
    const auto cells = tables.rows(table.fields) * tables.columns(table.fields);
    const double weight = static_cast<double>(pooled.size()) / static_cast<double>(cells);
    total_weight += weight;
    // A running mean, so that tables which agree give their common value with no rounding.
    const std::vector<CellCounts> sums = margin(tables, table, field, folds);
    for (std::size_t v = 0; v < sums.size(); ++v) {
      pooled[v] += (sums[v] - pooled[v]) * (weight / total_weight);
    }
  }
  return pooled;
}

CellCounts pooled_total(const CountTables& tables, FoldChoice folds) {
  CellCounts pooled;
  double total_weight = 0;
  for (const CountTable& table : tables.tables) {
    const auto cells = tables.rows(table.fields) * tables.columns(table.fields);
    const double weight = 1 / static_cast<double>(cells);
    total_weight += weight;
    const std::vector<CellCounts> sums = margin(tables, table, table.fields.first, folds);
    const CellCounts total = std::accumulate(sums.begin(), sums.end(), CellCounts{});
    pooled += (total - pooled) * (weight / total_weight);
  }
  return pooled;
}

void coalesce(std::vector<TableCell>& cells) {
  const auto position = [](const TableCell& cell) { return std::pair(cell.a, cell.b); };
  if (!std::ranges::is_sorted(cells, {}, position)) std::ranges::sort(cells, {}, position);
  std::size_t size = 0;
  for (const TableCell& cell : cells) {
    if (size > 0 && position(cells[size - 1]) == position(cell)) {
      cells[size - 1].counts += cell.counts;
    } else {
      cells[size++] = cell;
    }
  }
  cells.resize(size);
  cells.shrink_to_fit();
}

void merge_rare_values(CountTables& tables, const RareValueRule& rule) {
  std::vector<std::vector<bool>> keep;
  keep.reserve(tables.fields.size());
  for (std::uint32_t f = 0; f < tables.fields.size(); ++f) {
    keep.push_back(frequent_values(tables.fields[f], pooled_margin(tables, f), rule));
  }
  std::vector<std::vector<std::uint32_t>> index;
  index.reserve(keep.size());
  for (std::size_t f = 0; f < keep.size(); ++f) {
    index.push_back(renumber_values(tables.fields[f], keep[f]));
  }
  for (CountTable& table : tables.tables) {
    for (std::vector<TableCell>& cells : table.folds) {
      for (TableCell& cell : cells) {
        cell.a = index[table.fields.first][cell.a];
        if (!table.fields.is_single()) cell.b = index[table.fields.second][cell.b];
      }
      coalesce(cells);
    }
  }
}

}  // namespace clickodds
