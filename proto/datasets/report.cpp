#include "proto/datasets/report.hpp"

#include <algorithm>
#include <iterator>

#include "core/base/failure.hpp"
#include "core/features/values.hpp"
#include "proto/datasets/count_notation.hpp"
#include "proto/datasets/report_metrics.hpp"
#include "proto/datasets/report_totals.hpp"
#include "proto/datasets/words.hpp"

namespace clickodds {

void Report::begin_file(std::string name, const SheetShape& shape) {
  files_.push_back({std::move(name), shape});
}

void Report::add_row(std::span<const std::string_view> cells, std::uint64_t line) {
  rows_.push_back({static_cast<std::uint32_t>(files_.size() - 1), line});
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    columns_[i].codes.push_back(columns_[i].values.intern(cells[i]));
  }
}

void Report::settle(const TableOptions& options, const Remark& remark) {
  const std::vector<std::size_t> metrics = find_metrics(*this, options.fields);
  std::ranges::set_difference(header_.others, metrics, std::back_inserter(dimensions_));
  std::vector<std::string_view> dropped;
  for (const std::size_t column : metrics) {
    const std::string& name = header_.names[column];
    if (!is_among(name, options.ignored)) dropped.emplace_back(name);
  }
  if (!dropped.empty()) {
    remark(fmt::format("{}: note: left out as metrics: {}. If one is a field, name it in --fields",
                       first_file(), list_some(dropped)));
  }

  std::vector<std::string_view> doubtful;
  for (const std::size_t column : dimensions_) {
    const std::string& name = header_.names[column];
    if (!is_among(name, options.fields) && !is_among(name, options.ignored) &&
        mostly_figures(values(column))) {
      doubtful.emplace_back(name);
    }
  }
  if (!doubtful.empty()) {
    remark(fmt::format("{}: note: numbers taken as fields: {}. If one is a metric, --ignore it",
                       first_file(), list_some(doubtful)));
  }

  read_counts(options, metrics);
  const std::vector<std::size_t> totals = find_totals(*this);
  for (const std::size_t row : totals) rows_[row].is_total = true;
  if (!totals.empty()) {
    remark(fmt::format("{}: note: this row is a total and is left out{}",
                       place_of(rows_[totals[0]]),
                       totals.size() > 1 ? fmt::format(", with {} more", totals.size() - 1) : ""));
  }
  if (counts_twice(*this)) {
    remark(
        fmt::format("{}: warning: rows with blanks seem to count the same displays as others, "
                    "and are all learned. Export one grouping to a file, and give NULL a name",
                    first_file()));
  }
}

/// The counts' own cells are the best evidence of their decimal mark, and then the metrics'. A
/// field's are none: it may hold versions, or lists.
void Report::read_counts(const TableOptions& options, std::span<const std::size_t> metrics) {
  const auto mark_shown_by = [&](std::span<const std::size_t> columns) {
    MarkTally tally;
    for (const std::size_t column : columns) {
      for (const std::string& value : values(column)) tally.add(without_units(value));
    }
    return tally.commoner();
  };
  DecimalMark decimal = options.decimal;
  if (decimal == DecimalMark::detect) decimal = mark_shown_by({{header_.count, header_.clicks}});
  if (decimal == DecimalMark::detect) decimal = mark_shown_by(metrics);

  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const CountNotation notation{decimal, files_[rows_[i].file].shape.semicolons, options.noisy};
    const auto read = [&](std::size_t column) {
      return notation.read(cell(i, column), header_.names[column]);
    };
    try {
      rows_[i].counts = {read(header_.count), read(header_.clicks)};
    } catch (const Failure& failure) {
      throw Failure("{}: {}", place_of(rows_[i]), failure.what());
    }
  }
}

void Report::for_each_row(std::span<const std::string> fields, const Visit& visit) const {
  std::vector<FieldValue> named;
  std::vector<std::string> rewritten(fields.size());
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const Entry& row = rows_[i];
    if (row.is_total) continue;
    named.clear();
    for (std::size_t f = 0; f < fields.size(); ++f) {
      if (fields[f].empty()) continue;
      const std::size_t column = dimensions_[f];
      const std::string_view value =
          files_[row.file].shape.category(column, cell(i, column), rewritten[f]);
      named.push_back({fields[f], category_name(value)});
    }
    try {
      visit(named, header_.fold ? category_name(cell(i, *header_.fold)) : "0", row.counts);
    } catch (const Failure& failure) {
      throw Failure("{}: {}", place_of(row), failure.what());
    }
  }
}

std::string Report::place_of(const Entry& row) const {
  return fmt::format("{}: line {}", files_[row.file].name, row.line);
}

}  // namespace clickodds
