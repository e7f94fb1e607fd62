#include "proto/datasets/csv_sheet.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "proto/datasets/words.hpp"
#include "proto/events/line_decoder.hpp"

namespace clickodds {
namespace {

bool all_empty(std::span<const std::string_view> cells) {
  return std::ranges::all_of(cells, &std::string_view::empty);
}

/// ClickHouse's formats that end in WithNamesAndTypes have a row of these below the header.
bool is_type_name(std::string_view cell) {
  constexpr auto types = std::to_array<std::string_view>(
      {"Array", "Bool", "Date", "DateTime", "Decimal", "Enum", "FixedString", "Float", "IPv", "Int",
       "LowCardinality", "Map", "Nullable", "String", "Tuple", "UInt", "UUID"});
  if (cell.empty() || cell[0] < 'A' || cell[0] > 'Z') return false;
  return std::ranges::count(types, cell.substr(0, cell.find_first_of("(0123456789"))) > 0;
}

}  // namespace

CsvSheet::CsvSheet(LineSource lines, const LogOptions& options, const CountFamiliar& familiar,
                   const Remark& remark)
    : lines_(std::move(lines)),
      remarks_(remark),
      encoding_(!options.encoding.empty(), remark),
      rows_are_counted_(options.labels_unused) {
  const std::vector<std::string> head = look_at_head();
  SheetLayout layout = SheetLayout::of(head, options, familiar);
  splitter_ = CsvSplitter(layout.delimiter);
  for (std::size_t i = 0; i < layout.titles; ++i) {
    if (!trimmed(head[i]).empty()) {
      remarks_.once("titles", "the table starts at line {}, below \"{}\"", layout.titles + 1,
                    excerpt(head[i]));
    }
    lines_.advance(lines_.look().size(), 1);
  }
  names_ = std::move(layout.names);
  if (names_.empty() && next_record()) {
    if (flaw_) throw Failure("line {}, the header: {}", line_, flaw_->message);
    shape_.header = text_;
    for (const std::string_view cell : cells_) names_.emplace_back(trimmed(cell));
  }

  for (const std::string& name : names_) shape_.columns.push_back({name});
  while (!shape_.columns.empty() && shape_.columns.back().name.empty()) shape_.columns.pop_back();
  study_numbers(std::span(head).subspan(layout.titles), layout.delimiter, shape_);
  if (options.decimal != DecimalMark::detect) shape_.decimal = options.decimal;
}

std::vector<std::string> CsvSheet::look_at_head() {
  constexpr std::size_t most_lines = 200;
  std::vector<std::string> head;
  for (std::size_t offset = 0; head.size() < most_lines && offset < max_line_bytes;) {
    const std::string_view raw = lines_.look(offset);
    if (raw.empty()) break;
    head.emplace_back(content_of(raw).text);
    offset += raw.size();
  }
  encoding_.settle(head);
  for (std::string& line : head) {
    // A line in the wrong encoding is rejected when its turn comes.
    if (std::string_view text = line; !encoding_.convert(text)) line = std::string(text);
  }
  return head;
}

bool CsvSheet::next() {
  while (next_record()) {
    if (flaw_) return true;
    // Files that were joined end to end repeat their header.
    const bool may_repeat = !shape_.header.empty() && names_.size() > 1;
    if (may_repeat && std::ranges::equal(cells_, names_, same_word)) continue;
    if (may_repeat && cells_.size() == names_.size() && std::ranges::all_of(cells_, is_type_name)) {
      remarks_.once("types", "line {} has the columns' types, and is skipped", line_);
      continue;
    }
    if (fits_columns()) {
      cells_ = cells_.first(shape_.columns.size());
    } else {
      flaw_ = reject(Cause::syntax, "the row has {} cells, but the table has {} columns",
                     cells_.size(), names_.size());
    }
    return true;
  }
  return false;
}

bool CsvSheet::next_record() {
  for (Row row; !(row = lines_.take_row()).raw.empty();) {
    text_ = row.raw;
    line_ = row.line;
    flaw_ = split_line();
    cells_ = splitter_.cells().first(flaw_ ? 0 : splitter_.cells().size());
    if (flaw_ || !all_empty(cells_)) return true;
    if (rows_are_counted_) {
      remarks_.once("empty", "rows of empty cells, such as line {}, are skipped", line_);
    }
  }
  return false;
}

Verdict CsvSheet::split_line() {
  using Outcome = CsvSplitter::Outcome;
  const Line line = content_of(text_);
  if (line.too_long) return line_too_long();
  std::string_view text = line.text;
  if (auto rejection = encoding_.convert(text)) return rejection;
  const Outcome outcome = splitter_.split(text);
  if (outcome == Outcome::whole && fits_columns()) return {};
  if (split_with_backslashes(text) || outcome == Outcome::whole) return {};
  if (outcome == Outcome::open_quote && split_over_lines()) return {};
  if (splitter_.delimiter() == '\t') {
    text = content_of(text_).text;  // Looking at further lines may have moved it.
    Verdict verdict = encoding_.convert(text);
    splitter_.split_plainly(text);
    return verdict;
  }
  if (outcome == Outcome::open_quote) return reject(Cause::syntax, "a quote is never closed");
  return reject(Cause::syntax,
                "cell {} goes on after its closing quote; a quote within quotes is written twice",
                splitter_.cells().size() + 1);
}

/// Spark writes \" for a quote, and Redshift and MySQL put a backslash before a delimiter. Since
/// C:\ is a whole cell elsewhere, it takes a row that can be read no other way to show that a file
/// does, and then that holds for the rest of the file.
bool CsvSheet::split_with_backslashes(std::string_view text) {
  using Escape = CsvSplitter::Escape;
  const char delimiter = splitter_.delimiter();
  for (const auto& [escape, mark] :
       {std::pair(Escape::backslash, '"'), {Escape::unquoted, delimiter}}) {
    if (text.find(std::string{'\\', mark}) == text.npos) continue;
    CsvSplitter other(delimiter, escape);
    if (other.split(text) != CsvSplitter::Outcome::whole || other.cells().size() != names_.size()) {
      continue;
    }
    remarks_.once("backslash", "from line {0} on, \\{1} within a cell is read as {1}", line_, mark);
    splitter_ = std::move(other);
    splitter_.split(text);
    return true;
  }
  return false;
}

/// Extends the row until its quotes close. If that makes no row of this sheet, the row stays one
/// line, so that a stray quote cannot swallow the rows below it.
bool CsvSheet::split_over_lines() {
  using Outcome = CsvSplitter::Outcome;
  constexpr std::size_t most_lines = 1000;
  const std::size_t first_size = text_.size();
  lines_.retreat(first_size);
  std::size_t size = first_size;
  for (std::size_t count = 2; count <= most_lines && size <= max_line_bytes; ++count) {
    const std::string_view line = lines_.look(size);
    if (line.empty()) break;
    size += line.size();
    if (line.find('"') == line.npos) continue;
    std::string_view text = content_of(lines_.ahead(size)).text;
    if (encoding_.convert(text)) break;
    const Outcome outcome = splitter_.split(text);
    if (outcome == Outcome::open_quote) continue;
    if (outcome != Outcome::whole || !fits_columns()) break;
    text_ = lines_.ahead(size);
    lines_.advance(size, count);
    return true;
  }
  text_ = lines_.ahead(first_size);
  lines_.advance(first_size, 1);
  return false;
}

/// Any width fits while the header is being read.
bool CsvSheet::fits_columns() const {
  const auto cells = splitter_.cells();
  return names_.empty() || (cells.size() >= shape_.columns.size() &&
                            all_empty(cells.subspan(std::min(cells.size(), names_.size()))));
}

}  // namespace clickodds
