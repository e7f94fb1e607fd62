#include "proto/datasets/report.hpp"

#include <algorithm>
#include <iterator>

#include "core/base/failure.hpp"
#include "core/features/values.hpp"
#include "proto/datasets/count_notation.hpp"
#include "proto/datasets/report_labels.hpp"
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
  std::vector<std::size_t> metrics = find_dimensions(options.fields);
  // Until its labels are filled in, a pivot table's metrics seem to be what tells its rows apart.
  if (fill_labels(remark)) metrics = find_dimensions(options.fields);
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
  if (options.noisy) return;
  if (counts_twice(*this)) {
    throw Failure(
        "{}: rows with blanks count the same displays as others, as those of GROUPING SETS do. "
        "Export each grouping to a file of its own, and give NULL a name",
        first_file());
  }
  cap_clicks(remark);
}

/// Returns the other columns, which are the metrics.
std::vector<std::size_t> Report::find_dimensions(const NameSet& fields) {
  std::vector<std::size_t> metrics = find_metrics(*this, fields);
  dimensions_.clear();
  std::ranges::set_difference(header_.others, metrics, std::back_inserter(dimensions_));
  return metrics;
}

/// Returns whether there were any to fill in.
bool Report::fill_labels(const Remark& remark) {
  bool filled = false;
  for (std::size_t i = 0; i + 1 < dimensions_.size(); ++i) {
    auto codes = labels_filled_down(*this, i);
    if (!codes) continue;
    columns_[dimensions_[i]].codes = std::move(*codes);
    remark(fmt::format("{}: note: a blank {} is read as the one above it, as in a pivot table",
                       first_file(), excerpt(header_.names[dimensions_[i]])));
    filled = true;
  }
  return filled;
}

/// A platform counts a click on the day that it came, so a small row may have more clicks than
/// displays. Where such rows are many and hold many clicks, the cause is another one.
void Report::cap_clicks(const Remark& remark) {
  constexpr double small_share = 0.05;
  std::vector<Entry*> over;
  double excess = 0;
  double clicks = 0;
  for (Entry& row : rows_) {
    if (row.is_total) continue;
    clicks += row.counts.positives;
    if (row.counts.count < 0 || row.counts.positives <= row.counts.count) continue;
    excess += row.counts.positives - row.counts.count;
    over.push_back(&row);
  }
  if (over.empty()) return;
  const std::string flaw = fmt::format("this row has {:.10g} clicks in {:.10g} displays",
                                       over[0]->counts.positives, over[0]->counts.count);
  if (excess > small_share * clicks && (over.size() > 1 || 2 * excess > clicks)) {
    throw Failure(
        "{}: {}, which no rows can give. Name the right columns with --count-column and "
        "--clicks-column, or declare any added noise to fit with --noise-sigma",
        place_of(*over[0]), flaw);
  }
  remark(fmt::format("{}: note: {}, and is read as one click for each{}", place_of(*over[0]), flaw,
                     over.size() > 1 ? fmt::format(", like {} more", over.size() - 1) : ""));
  for (Entry* const row : over) row->counts.positives = row->counts.count;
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
      named.push_back({fields[f], value});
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
