#include "proto/datasets/sheet_reader.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "core/features/printed_list.hpp"
#include "proto/datasets/numbers.hpp"
#include "proto/datasets/words.hpp"

namespace clickodds {
namespace {

/// For cells that may be lists.
constexpr std::uint64_t lines_looked_at = 200;

/// What stands between the items of a cell such as `11^12` or `cars|deals`, or 0. Prose has commas
/// and semicolons too, so those count only between numbers.
char list_separator(std::string_view cell) {
  const std::size_t at = cell.find_first_of("^|;,");
  if (at == cell.npos || at == 0 || at + 1 == cell.size()) return 0;
  const char separator = cell[at];
  if (separator == '^' || separator == '|') return cell.find(' ') == cell.npos ? separator : '\0';
  const bool numbers =
      std::ranges::all_of(cell, [&](char c) { return is_digit(c) || c == separator; });
  return numbers ? separator : '\0';
}

}  // namespace

SheetReader::SheetReader(std::unique_ptr<Sheet> sheet, Schema& schema, const Remark& remark)
    : sheet_(std::move(sheet)),
      schema_(schema),
      remarks_(remark),
      json_(schema.expected().flatten) {
  const std::vector<std::string_view> names = sheet_->shape().names();
  if (names.empty()) return;
  schema_.open(names, true, remark);
  for (const std::string_view name : names) {
    const Column column = schema_.describe(name);
    if (column.is_unique() && std::ranges::count(columns_, column.role, &Column::role) > 0) {
      throw Failure("two columns are named {}", excerpt(name));
    }
    columns_.push_back(column);
    is_split_.push_back(is_among(name, std::views::keys(schema_.options().split)));
  }
}

Verdict SheetReader::decode(Event& event, std::size_t /*skim_bytes*/) {
  event.clear();
  if (sheet_->flaw()) return sheet_->flaw();
  terms_.clear();
  rewritten_.clear();
  std::string_view label;
  const std::span cells = sheet_->cells();
  const bool is_late = sheet_->line() > lines_looked_at;
  bool is_regular = !schema_.expected().flatten && schema_.options().split.empty();
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    if (is_late && is_plain_value(i, cells[i])) [[likely]] {
      append_term(terms_, column.name, cells[i]);
      continue;
    }
    is_regular &= !column.is_feature();
    std::string_view cell = cells[i];
    if (column.role == Column::Role::ignored) terms_.push_back(column.absent_term());
    if (cell.empty() || column.is_unread()) continue;
    if (auto rejection = is_split_[i] ? Verdict{} : plain_number(i, cell)) return rejection;
    if (column.role == Column::Role::label) {
      label = cell;
    } else if (auto rejection =
                   column.is_feature() ? add_feature(i, cell) : schema_.read(column, cell, event)) {
      return rejection;
    }
  }
  Verdict verdict = schema_.finish(label, terms_, event);
  if (is_regular && !event.terms.empty()) event.layout = layout_;
  return verdict;
}

/// Whether the cell is a feature's one value, as it is written.
inline bool SheetReader::is_plain_value(std::size_t column, std::string_view cell) const {
  if (cell.empty() || !columns_[column].is_feature()) return false;
  if (columns_[column].role != Column::Role::category) return std::ranges::all_of(cell, is_digit);
  return cell.front() != '[' && cell.front() != '{' && !sheet_->shape().has_decimal_commas(column);
}

std::string SheetReader::why_unlabelled() const {
  return fmt::format("the row has no label: {} is empty", excerpt(schema_.label()));
}

/// Rewrites a number that has a decimal comma or marks between its thousands. Where any text would
/// do, as for a category, only a decimal comma is rewritten, and only in a file that has shown one.
Verdict SheetReader::plain_number(std::size_t column, std::string_view& cell) {
  const SheetShape& shape = sheet_->shape();
  const Column::Role role = columns_[column].role;
  const bool any_text = role == Column::Role::category || role == Column::Role::id;
  if (any_text && (!shape.has_decimal_commas(column) || cell.find(',') == cell.npos)) return {};
  if (std::ranges::all_of(cell, is_digit)) return {};

  const bool by_point = is_local_number(cell, DecimalMark::point);
  const bool by_comma = is_local_number(cell, DecimalMark::comma);
  if (!by_point && !by_comma) return {};
  DecimalMark mark = by_point ? DecimalMark::point : DecimalMark::comma;
  if (by_point && by_comma) {
    const bool open = shape.decimal == DecimalMark::detect && cell.find(',') != cell.npos;
    if (open && !shape.semicolons) {
      return reject(Cause::value, "{}", ambiguous_number(cell, columns_[column].name));
    }
    if (open || shape.decimal == DecimalMark::comma) mark = DecimalMark::comma;
  }

  std::string& plain = rewritten_.add();
  append_plain_number(plain, cell, mark);
  if (plain != cell && schema_.options().decimal == DecimalMark::detect &&
      !remarks_.made("decimal")) {
    remarks_.once("decimal", "{} in line {} is read as {}; --decimal sets the mark", excerpt(cell),
                  sheet_->line(), excerpt(plain));
  }
  cell = plain;
  return {};
}

Verdict SheetReader::add_feature(std::size_t column, std::string_view cell) {
  const auto& [name, role] = columns_[column];
  const bool may_be_json = (cell.front() == '[' && cell.back() == ']') ||  //
                           (cell.front() == '{' && cell.back() == '}');
  if (may_be_json) {
    const bool nested = sheet_->shape().columns[column].nested;
    // An event line that was loaded into a warehouse has its fields in one such column.
    const bool holds_fields = name == "features" && cell.front() == '{' &&  //
                              (nested || schema_.expected().flatten) &&
                              !sheet_->shape().columns[column].vector;
    Verdict verdict = json_.read_cell(name, holds_fields, cell, rewritten_, terms_);
    if (!verdict || nested) return verdict;
    std::vector<std::string_view> items;
    if ((cell.starts_with("{\"") || cell.starts_with("[{")) && !remarks_.made(name) &&
        !read_printed_list(cell, rewritten_, items)) {
      remarks_.once(name, "line {} has the whole text of {} as one category, because {}",
                    sheet_->line(), excerpt(name), verdict->message);
    }
  }
  if (role != Column::Role::category && !std::ranges::all_of(cell, is_digit)) {
    if (same_word(cell, "NaN") || (role == Column::Role::numeric && means_missing(cell))) return {};
    if (role == Column::Role::bucket && !parse_number(cell) && !means_missing(cell) &&
        !remarks_.made(name)) {
      remarks_.once(name, "{} in line {} is not a number, so {} has it as a category",
                    excerpt(cell), sheet_->line(), excerpt(name));
    }
  }
  if (sheet_->line() <= lines_looked_at && role == Column::Role::category && !is_split_[column]) {
    if (const char separator = list_separator(cell)) {
      remarks_.once(name, "{0} in line {1} is one category. If it is a list, add --split '{2}={3}'",
                    excerpt(cell), sheet_->line(), excerpt(name), separator);
    }
  }
  terms_.emplace_back(name, cell);
  return {};
}

}  // namespace clickodds
