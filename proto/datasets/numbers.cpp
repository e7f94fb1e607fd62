#include "proto/datasets/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "proto/datasets/words.hpp"

namespace clickodds {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::size_t take_digits(std::string_view& text) {
  const std::size_t count = std::ranges::find_if_not(text, is_digit) - text.begin();
  text.remove_prefix(count);
  return count;
}

bool take_thousands_mark(std::string_view& text, DecimalMark mark) {
  return take_prefix(text, mark == DecimalMark::comma ? "." : ",") || take_prefix(text, " ") ||
         take_prefix(text, "'") || take_prefix(text, "\u00A0") || take_prefix(text, "\u202F");
}

}  // namespace

bool is_local_number(std::string_view text, DecimalMark mark) {
  take_prefix(text, "-");
  const bool leading_zero = text.starts_with('0');
  const std::size_t leading = take_digits(text);
  if (leading == 0) return false;
  const bool has_exponent = text.find_first_of("eE") != text.npos;  // Then it has no thousands.
  while (!has_exponent && take_thousands_mark(text, mark)) {
    if (leading > 3 || leading_zero || take_digits(text) != 3) return false;
  }
  if (take_prefix(text, mark == DecimalMark::comma ? "," : ".") && take_digits(text) == 0) {
    return false;
  }
  if (take_prefix(text, "e") || take_prefix(text, "E")) {
    if (!take_prefix(text, "-")) take_prefix(text, "+");
    if (take_digits(text) == 0) return false;
  }
  return text.empty();
}

void append_plain_number(std::string& out, std::string_view text, DecimalMark mark) {
  for (const char c : text) {
    if (c == (mark == DecimalMark::comma ? ',' : '.')) out += '.';
    if (is_digit(c) || c == '-' || c == '+' || c == 'e' || c == 'E') out += c;
  }
}

void MarkTally::add(std::string_view cell) {
  const bool point = is_local_number(cell, DecimalMark::point);
  if (point != is_local_number(cell, DecimalMark::comma)) ++(point ? points : commas);
}

MarkTally& MarkTally::operator+=(const MarkTally& other) {
  points += other.points;
  commas += other.commas;
  return *this;
}

DecimalMark MarkTally::commoner() const {
  if (points == 0 && commas == 0) return DecimalMark::detect;
  return commas > points ? DecimalMark::comma : DecimalMark::point;
}

std::string ambiguous_number(std::string_view text, std::string_view column) {
  return fmt::format(
      "the {} in {} ({}) may mark thousands or decimals: give the decimal mark with --decimal "
      "point or --decimal comma",
      text.find(',') != text.npos ? "comma" : "point", excerpt(text), excerpt(column));
}

}  // namespace clickodds
