#include "proto/datasets/table_reader.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "core/features/spelling.hpp"
#include "core/features/values.hpp"
#include "proto/datasets/count_notation.hpp"
#include "proto/datasets/words.hpp"

namespace clickodds {
namespace {

/// Calls `visit()` for each row that has counts. Some platforms end a report with a blank line and
/// then a notice, or lines such as `Date Range:,Last 7 days`, which are passed over.
void for_each_counted_row(Sheet& sheet, const TableHeader& header,
                          const std::function<void()>& visit) {
  std::optional<std::uint64_t> notice;
  for (std::uint64_t previous = 0; sheet.next(); previous = sheet.line()) {
    const auto cells = sheet.cells();
    const bool is_prose = cells.size() == 1 || (!cells.empty() && cells[0].ends_with(':'));
    if (sheet.flaw() && is_prose && (notice || sheet.line() > previous + 1) && previous > 0) {
      notice = notice.value_or(sheet.line());
      continue;
    }
    if (notice) throw Failure("line {}: the row does not have a cell for each column", *notice);
    try {
      if (sheet.flaw()) throw Failure("{}", sheet.flaw()->message);
      if (!is_blank_cell(cells[header.count]) || !is_blank_cell(cells[header.clicks])) visit();
    } catch (const Failure& failure) {
      throw Failure("line {}: {}", sheet.line(), failure.what());
    }
  }
}

}  // namespace

TableReader::TableReader(TableOptions options, Remark remark)
    : options_(std::move(options)), remark_(std::move(remark)) {
  options_.fields.insert(options_.exact.begin(), options_.exact.end());
}

CountFamiliar TableReader::familiar() const {
  return [this](auto names) { return TableHeader::count_familiar(names, options_); };
}

void TableReader::read(Sheet& sheet, const std::string& file) {
  if (sheet.shape().columns.empty()) return;
  const TableHeader header(sheet.shape().names(), options_);
  if (!header.is_report()) {
    for_each_counted_row(sheet, header, [&] { add_cell(header, sheet); });
    return;
  }
  const auto same = std::ranges::find_if(
      reports_, [&](const Report& report) { return report.header().names == header.names; });
  Report& report = same != reports_.end() ? *same : reports_.emplace_back(header);
  report.begin_file(file, sheet.shape());
  for_each_counted_row(sheet, header, [&] { report.add_row(sheet.cells(), sheet.line()); });
}

/// For the layouts in which a row names its fields.
void TableReader::add_cell(const TableHeader& header, const Sheet& sheet) {
  const SheetShape& shape = sheet.shape();
  const auto cells = sheet.cells();
  std::array<std::string, 2> rewritten;
  std::array<FieldValue, 2> named{};
  speller_.clear();
  for (std::size_t i = 0; i < header.keys.size(); ++i) {
    const auto [field, column] = header.keys[i];
    // Only a spreadsheet that has saved the file again can have changed a value's decimal mark.
    const std::string_view value =
        shape.semicolons ? shape.category(column, cells[column], rewritten[i]) : cells[column];
    named[i] = spelled({cells[field], value});
    if (!columns_.contains(cells[field])) columns_.emplace(cells[field]);
  }
  const auto [a, b] = named;
  if (a.field.empty()) throw Failure("the first field has no name");
  if (b.field.empty() && !b.value.empty()) {
    throw Failure("the second value, {}, has no field", excerpt(b.value));
  }
  if (options_.ignored.contains(a.field) || options_.ignored.contains(b.field)) return;

  MarkTally marks = shape.columns[header.count].marks;
  marks += shape.columns[header.clicks].marks;
  CountNotation notation{options_.decimal, shape.semicolons, options_.noisy};
  if (notation.decimal == DecimalMark::detect) notation.decimal = marks.commoner();
  const auto read = [&](std::size_t column) {
    // `aggregate` writes weighted counts as fractions.
    notation.fractions =
        options_.noisy || (!shape.semicolons && cells[column].find(',') == std::string_view::npos);
    return notation.read(cells[column], header.names[column]);
  };
  builder_.add(a, b.field.empty() ? std::nullopt : std::optional(b),
               header.fold ? category_name(cells[*header.fold]) : "0",
               {read(header.count), read(header.clicks)});
}

/// The value lasts until the speller is cleared.
FieldValue TableReader::spelled(FieldValue written) {
  if (is_among(written.field, options_.exact)) return written;
  spellings_.observe(written.field, written.value);
  return {written.field, speller_.name(written.value)};
}

/// The first spelling that was met of a name, in any letter case.
const std::string& TableReader::spelling_of(const std::string& column) {
  const auto known = std::ranges::find_if(columns_, [&](auto& c) { return same_word(c, column); });
  return known != columns_.end() ? *known : *columns_.insert(column).first;
}

std::vector<TableReader::Source> TableReader::settle_reports() {
  for (const std::string& field : options_.fields) spelling_of(field);
  std::vector<Source> sources;
  for (Report& report : reports_) {
    report.settle(options_, remark_);
    Source& source = sources.emplace_back(Source{&report});
    for (const std::size_t column : report.dimensions()) {
      const std::string& name = report.header().names[column];
      const std::string& spelled = spelling_of(name);
      // Two columns of one report are two fields, however alike their names.
      const std::string& field = source.grouping.contains(spelled) ? name : spelled;
      source.grouping.insert(field);
      source.fields.push_back(is_among(field, options_.ignored) ? "" : field);
    }
  }
  for (const Report& report : reports_) {
    for (const std::size_t column : report.header().others) {
      spelling_of(report.header().names[column]);
    }
  }
  warn_of_unmatched();
  return sources;
}

void TableReader::warn_of_unmatched() const {
  for (const std::string& name : options_.ignored) {
    if (columns_.empty() || is_among(name, columns_)) continue;
    remark_(fmt::format(
        "warning: --ignore names {}, but no table has that field; the nearest is \"{}\"", name,
        excerpt(nearest_name(name, columns_))));
  }
}

CountTables TableReader::tables() && {
  for (const auto& [a, b] : builder_.table_names()) {
    groupings_[std::minmax(a, b)] = b.empty() ? NameSet{a} : NameSet{a, b};
  }
  std::vector<Source> sources = settle_reports();
  // A table that was counted as such comes before one that must be summed out of a finer one.
  std::ranges::stable_sort(sources, {}, [](const Source& s) { return s.grouping.size(); });
  for (const Source& source : sources) add_tables_of(source);
  for (const std::string& warning : spellings_.take_warnings()) remark_("warning: " + warning);
  return std::move(builder_).finish();
}

/// Reports that are grouped alike are parts of one whole, and add up. Those that are grouped
/// differently count the same rows, so a table that both could give is taken from only one.
void TableReader::add_tables_of(const Source& source) {
  std::vector<std::string> fields = source.fields;
  std::erase(fields, "");
  std::vector<std::pair<std::size_t, std::size_t>> wanted;
  const auto want = [&](std::size_t i, std::size_t j) {
    const std::string second = i == j ? "" : fields[j];
    const auto entry =
        groupings_.try_emplace(std::minmax(fields[i], second), source.grouping).first;
    if (entry->second == source.grouping) {
      wanted.emplace_back(i, j);
      return;
    }
    remark_(fmt::format("{}: note: its counts by {}{}{} are left out, as a table by {} has them",
                        source.report->first_file(), fields[i], i == j ? "" : ":", second,
                        list_some(entry->second)));
  };
  if (fields.size() == 1) want(0, 0);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    for (std::size_t j = i + 1; j < fields.size(); ++j) want(i, j);
  }
  std::vector<FieldValue> row;
  source.report->for_each_row(
      source.fields, [&](auto written, std::string_view fold, CellCounts counts) {
        speller_.clear();
        row.clear();
        for (const FieldValue one : written) row.push_back(spelled(one));
        for (const auto& [i, j] : wanted) {
          builder_.add(row[i], i == j ? std::nullopt : std::optional(row[j]), fold, counts);
        }
      });
}

void TableReader::for_each_report_row(const Report::Visit& visit) && {
  if (!builder_.table_names().empty()) throw Failure("these are tables already: give them to fit");
  const std::vector<Source> sources = settle_reports();
  for (const Source& source : sources) {
    if (source.grouping != sources.front().grouping) {
      throw Failure(
          "{} and {} have different fields, so they may count the same rows: give them to fit",
          sources.front().report->first_file(), source.report->first_file());
    }
  }
  for (const Source& source : sources) source.report->for_each_row(source.fields, visit);
}

}  // namespace clickodds
