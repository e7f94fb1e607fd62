#include "proto/datasets/report_labels.hpp"

#include <algorithm>
#include <set>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"

namespace clickodds {

// A report has one row for each combination of its fields. So the blanks are not values if they
// make rows alike that differ once the names are filled in.
std::optional<std::vector<std::uint32_t>> labels_filled_down(const Report& report,
                                                             std::size_t dimension) {
  using Key = std::vector<std::uint32_t>;
  const std::span<const std::size_t> columns = report.dimensions();
  const std::size_t column = columns[dimension];
  if (std::ranges::count(report.values(column), "") == 0) return std::nullopt;

  std::vector<std::uint32_t> codes;
  std::set<Key> groups;
  std::set<Key> filled_groups;
  std::set<Key> blank_rows;
  bool rows_repeat = false;
  std::size_t first_filled = 0;
  Key group;  // The file, and the values up to this column, of the last row that had a name.
  for (std::size_t row = 0; row < report.rows().size(); ++row) {
    Key key = {report.rows()[row].file};
    for (const std::size_t each : columns) key.push_back(report.code(row, each));
    const auto own = key.begin() + std::ssize(columns.first(dimension + 1));
    const auto is_empty = [&](std::size_t each) { return report.cell(row, each).empty(); };
    codes.push_back(*own);
    if (!is_empty(column)) {
      group.assign(key.begin(), own + 1);
      if (!groups.insert(group).second) return std::nullopt;
    } else if (!std::ranges::all_of(columns.subspan(dimension), is_empty)) {  // Or it is a total.
      if (group.empty() || !std::equal(key.begin(), own, group.begin())) return std::nullopt;
      if (filled_groups.empty()) first_filled = row;
      filled_groups.insert(group);
      codes.back() = group.back();
      rows_repeat |= !blank_rows.insert(key).second;
    }
  }
  if (filled_groups.size() < 2) return std::nullopt;
  if (rows_repeat) return codes;

  // Fields that exclude each other, as a site and an app do, leave the later ones blank too.
  for (std::size_t row = 0; row < report.rows().size(); ++row) {
    const auto is_empty = [&](std::size_t each) { return report.cell(row, each).empty(); };
    if (!is_empty(column) && std::ranges::any_of(columns.subspan(dimension + 1), is_empty) &&
        row + 1 < report.rows().size()) {
      return std::nullopt;
    }
  }
  throw Failure(
      "{}: the blank {} may be the one above it, as in a pivot table, or may be missing. Repeat "
      "the labels in every row, or give the missing value a name",
      report.place_of(report.rows()[first_filled]), excerpt(report.header().names[column]));
}

}  // namespace clickodds
