#include "proto/datasets/sheet_reader.hpp"

#include <algorithm>
#include <array>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "proto/datasets/numbers.hpp"
#include "proto/datasets/sheet_layout.hpp"
#include "proto/datasets/words.hpp"
#include "proto/events/line_decoder.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

bool all_empty(std::span<const std::string_view> cells) {
  return std::ranges::all_of(cells, &std::string_view::empty);
}

/// How R, Weka, databases and spreadsheets write a number that is not there.
bool means_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 7> words = {"NA",   "N/A",  "#N/A", "?",
                                                     "null", "None", "\\N"};
  return is_among(cell, words);
}

}  // namespace

SheetReader::SheetReader(LineSource lines, Schema& schema, Remark remark)
    : RowReader(std::move(lines)), schema_(schema), remark_(std::move(remark)) {
  const std::vector<std::string> head = look_at_head();
  SheetLayout layout = SheetLayout::of(head, schema_);
  splitter_ = CsvSplitter(layout.delimiter);
  decimal_ = layout.decimal;
  for (std::size_t i = 0; i < layout.titles; ++i) {
    if (!trimmed(head[i]).empty()) {
      remark_once("titles", fmt::format("the table starts at line {}, below \"{}\"",
                                        layout.titles + 1, excerpt(head[i])));
    }
    lines_.advance(lines_.look().size(), 1);
  }
  if (layout.names.empty()) {
    if (!next_record()) return;
    if (flaw_) throw Failure("line {}, the header: {}", row_.line, flaw_->message);
    header_ = row_.raw;
    for (const std::string_view cell : splitter_.cells()) layout.names.emplace_back(trimmed(cell));
  }
  name_columns(layout.names);
}

std::vector<std::string> SheetReader::look_at_head() {
  constexpr std::size_t most_lines = 200;
  std::vector<std::string> head;
  for (std::size_t offset = 0; head.size() < most_lines && offset < max_line_bytes;) {
    const std::string_view raw = lines_.look(offset);
    if (raw.empty()) break;
    head.emplace_back(in_utf8(content_of(raw).text));
    offset += raw.size();
  }
  return head;
}

void SheetReader::name_columns(const std::vector<std::string>& names) {
  const std::vector<std::string_view> views(names.begin(), names.end());
  schema_.open(views, true, remark_);
  for (const std::string& name : names) {
    const Column column = schema_.describe(name);
    const bool may_repeat = column.is_feature() || column.role == Column::Role::dropped;
    if (!may_repeat && std::ranges::count(columns_, column.role, &Column::role) > 0) {
      throw Failure("two columns are named {}", excerpt(name));
    }
    columns_.push_back(column);
    if (!name.empty()) named_width_ = columns_.size();
  }
}

/// Text that is not UTF-8 is taken for Windows-1252, which is what Excel saves in the West.
std::string_view SheetReader::in_utf8(std::string_view text) {
  if (!schema_.options().encoding.empty() || is_utf8(text)) return text;
  if (!windows_1252_) {
    windows_1252_.emplace("WINDOWS-1252");
    remark_("text that is not UTF-8 is read as Windows-1252; --encoding names another");
  }
  transcoded_.clear();
  windows_1252_->convert(text, transcoded_);
  return transcoded_;
}

bool SheetReader::next() {
  const auto names_column = [](std::string_view cell, const Column& column) {
    return same_word(cell, column.name);
  };
  while (next_record()) {
    // Files that were joined end to end repeat their header.
    const bool is_header = !header_.empty() && columns_.size() > 1 &&
                           std::ranges::equal(splitter_.cells(), columns_, names_column);
    if (flaw_ || !is_header) return true;
  }
  return false;
}

bool SheetReader::next_record() {
  while (next_line()) {
    flaw_ = split_line();
    if (flaw_ || !all_empty(splitter_.cells())) return true;
    if (schema_.options().labels_unused) {
      remark_once("empty", fmt::format("rows of empty cells, such as line {}, are skipped",  //
                                       row_.line));
    }
  }
  return false;
}

Verdict SheetReader::split_line() {
  using Outcome = CsvSplitter::Outcome;
  const Line line = content_of(row_.raw);
  if (line.too_long) return line_too_long();
  const std::string_view text = in_utf8(line.text);
  if (text.data() != line.text.data() || !schema_.options().encoding.empty()) {
    if (!is_utf8(text)) return invalid_utf8();
  }
  const Outcome outcome = splitter_.split(text);
  if (outcome == Outcome::whole || (outcome == Outcome::open_quote && split_over_lines()))
    return {};
  if (splitter_.delimiter() == '\t') {
    splitter_.split_plainly(in_utf8(content_of(row_.raw).text));
    return {};
  }
  if (outcome == Outcome::open_quote) return reject(Cause::syntax, "a quote is never closed");
  return reject(Cause::syntax,
                "cell {} goes on after its closing quote; a quote within quotes is written twice",
                splitter_.cells().size() + 1);
}

/// Extends the row until its quotes close. If that makes no row of this table, the row stays one
/// line, so that a stray quote cannot swallow the rows below it.
bool SheetReader::split_over_lines() {
  using Outcome = CsvSplitter::Outcome;
  constexpr std::size_t most_lines = 1000;
  const std::size_t first_size = row_.raw.size();
  lines_.retreat(first_size);
  std::size_t size = first_size;
  for (std::size_t count = 2; count <= most_lines && size <= max_line_bytes; ++count) {
    const std::string_view line = lines_.look(size);
    if (line.empty()) break;
    size += line.size();
    if (line.find('"') == line.npos) continue;
    const std::string_view text = in_utf8(content_of(lines_.ahead(size)).text);
    const Outcome outcome = splitter_.split(text);
    if (outcome == Outcome::open_quote) continue;
    if (outcome != Outcome::whole || !is_utf8(text)) break;
    if (!columns_.empty() && !fits_columns()) break;
    row_.raw = lines_.ahead(size);
    lines_.advance(size, count);
    return true;
  }
  row_.raw = lines_.ahead(first_size);
  lines_.advance(first_size, 1);
  return false;
}

bool SheetReader::fits_columns() const {
  const auto cells = splitter_.cells();
  return cells.size() >= named_width_ &&
         all_empty(cells.subspan(std::min(cells.size(), columns_.size())));
}

Verdict SheetReader::decode(Event& event, bool /*skim_negative*/) {
  event.clear();
  if (flaw_) return flaw_;
  const auto cells = splitter_.cells();
  if (!fits_columns()) {
    return reject(Cause::syntax, "the row has {} cells, but the table has {} columns", cells.size(),
                  columns_.size());
  }
  terms_.clear();
  rewritten_.clear();
  rewritten_.reserve(3 * row_.raw.size());  // No byte takes more in UTF-8, so it never moves.
  for (std::size_t i = 0; i < named_width_; ++i) {
    const Column& column = columns_[i];
    std::string_view cell = cells[i];
    if (cell.empty() || column.role == Column::Role::dropped) continue;
    if (auto rejection = plain_number(column, cell)) return rejection;
    if (column.is_feature()) {
      add_feature(column, cell, terms_);
    } else if (auto rejection = schema_.read(column, cell, event)) {
      return rejection;
    }
  }
  event.terms = terms_;
  return {};
}

/// Rewrites a number that has a decimal comma or marks between its thousands. Where any text would
/// do, as for a category, only a decimal comma is rewritten, and only in a file that has shown one.
Verdict SheetReader::plain_number(const Column& column, std::string_view& cell) {
  const bool any_text = column.role == Column::Role::category || column.role == Column::Role::id;
  const bool semicolons = splitter_.delimiter() == ';';
  const bool commas =
      decimal_ == DecimalMark::comma || (decimal_ == DecimalMark::detect && semicolons);
  if (any_text && (!commas || cell.find(',') == cell.npos)) return {};
  if (std::ranges::all_of(cell, is_digit)) return {};

  const bool by_point = is_local_number(cell, DecimalMark::point);
  const bool by_comma = is_local_number(cell, DecimalMark::comma);
  if (!by_point && !by_comma) return {};
  DecimalMark mark = by_point ? DecimalMark::point : DecimalMark::comma;
  if (by_point && by_comma) {
    const bool has_comma = cell.find(',') != cell.npos;
    if (decimal_ == DecimalMark::detect && has_comma && !semicolons) {
      return reject(Cause::value,
                    "the comma in {} ({}) may mark thousands or decimals: say which with "
                    "--decimal point or --decimal comma",
                    excerpt(cell), excerpt(column.name));
    }
    if (decimal_ == DecimalMark::comma || (commas && has_comma)) mark = DecimalMark::comma;
  }

  const std::size_t start = rewritten_.size();
  append_plain_number(rewritten_, cell, mark);
  const std::string_view plain = std::string_view(rewritten_).substr(start);
  if (plain != cell && schema_.options().decimal == DecimalMark::detect &&
      !remarked_.contains("decimal")) {
    remark_once("decimal", fmt::format("{} in line {} is read as {}; --decimal sets the mark",
                                       excerpt(cell), row_.line, excerpt(plain)));
  }
  cell = plain;
  return {};
}

void SheetReader::add_feature(const Column& column, std::string_view cell,
                              std::vector<Term>& terms) {
  const bool may_be_json = (cell.front() == '[' && cell.back() == ']') ||  //
                           (cell.front() == '{' && cell.back() == '}');
  if (may_be_json && json_.read_cell(column.name, cell, rewritten_, terms)) return;
  if (column.role != Column::Role::category && !std::ranges::all_of(cell, is_digit)) {
    if (column.role == Column::Role::numeric && means_missing(cell)) return;
    if (column.role == Column::Role::bucket && !parse_number(cell) && !means_missing(cell)) {
      remark_once("bucket " + column.name,
                  fmt::format("{} in line {} is not a number, so {} has it as a category",
                              excerpt(cell), row_.line, excerpt(column.name)));
    }
  }
  terms.emplace_back(column.name, cell);
}

void SheetReader::remark_once(const std::string& topic, const std::string& message) {
  if (remarked_.insert(topic).second) remark_(message);
}

}  // namespace clickodds
