#include "core/features/speller.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "core/base/text.hpp"
#include "core/features/printed_list.hpp"
#include "core/features/values.hpp"

namespace clickodds {
namespace {

/// How MySQL, PostgreSQL, Hive and ClickHouse write NULL.
constexpr std::string_view null_marker = "\\N";

/// Removes the first character if it is one of these.
bool take_one_of(std::string_view& text, std::string_view characters) {
  if (text.empty() || characters.find(text[0]) == characters.npos) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digit_run(std::string_view& text) {
  const std::string_view run(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(run.size());
  return run;
}

/// A number's digits. They are never made a double, which would round a long id.
struct Decimal {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  int exponent = 0;
};

/// Nothing for text that is no number, or is more likely an id: `007`, `+4930123` or `12e45678`.
std::optional<Decimal> read_decimal(std::string_view text) {
  constexpr int widest_exponent = 40;
  Decimal number{.negative = text.starts_with('-')};
  const bool has_sign = take_one_of(text, "+-");
  number.whole = take_digit_run(text);
  const bool has_point = take_one_of(text, ".");
  number.fraction = take_digit_run(text);
  if (number.whole.empty() && number.fraction.empty()) return {};
  if (number.whole.size() > 1 && number.whole[0] == '0') return {};
  if (text.empty()) return has_point || number.negative ? std::optional(number) : std::nullopt;

  if (!take_one_of(text, "eE")) return {};
  const bool shrinks = text.starts_with('-');
  const bool has_marks = take_one_of(text, "+-") || has_point || has_sign;
  const std::string_view digits = take_digit_run(text);
  if (!text.empty() || digits.empty() || digits.size() > 3) return {};
  if (!has_marks && (number.whole.size() > 1 || number.whole == "0" || digits.size() > 2))
    return {};
  std::from_chars(digits.data(), digits.data() + digits.size(), number.exponent);
  if (number.exponent > widest_exponent) return {};
  if (shrinks) number.exponent = -number.exponent;
  return number;
}

/// Without an exponent, and with no zero that it can do without.
void write_decimal(const Decimal& number, std::string& out) {
  out.assign(number.whole).append(number.fraction);
  const std::size_t first = out.find_first_not_of('0');
  if (first == out.npos) {
    out = "0";
    return;
  }
  out.erase(out.find_last_not_of('0') + 1).erase(0, first);
  const auto point =
      std::ssize(number.whole) + number.exponent - static_cast<std::ptrdiff_t>(first);
  if (point <= 0) {
    out.insert(0, -point, '0').insert(0, "0.");
  } else if (point < std::ssize(out)) {
    out.insert(point, 1, '.');
  } else {
    out.resize(point, '0');
  }
  if (number.negative) out.insert(0, 1, '-');
}

/// Whether the text starts as the pattern does, in which 0 stands for any digit.
bool starts_like(std::string_view text, std::string_view pattern) {
  const auto shape = [](char c) { return is_digit(c) ? '0' : c; };
  return std::ranges::equal(text.substr(0, pattern.size()), pattern, {}, shape);
}

/// False unless the text is a date and a time of day, in UTC or without a zone.
bool write_time(std::string_view text, std::string& out) {
  constexpr std::string_view date = "0000-00-00";
  constexpr std::string_view clock = "00:00:00";
  if (!starts_like(text, date)) return false;
  std::string_view rest = text.substr(date.size());
  if (!take_one_of(rest, "T ") || !starts_like(rest, clock)) return false;
  const std::string_view time = rest.substr(0, clock.size());
  rest.remove_prefix(clock.size());
  std::string_view fraction = take_one_of(rest, ".") ? take_digit_run(rest) : "";
  fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);
  constexpr auto utc = std::to_array<std::string_view>({"", "Z", " UTC", "+00", "+0000", "+00:00"});
  if (std::ranges::count(utc, rest) == 0) return false;

  out = text.substr(0, date.size());
  if (time != clock || !fraction.empty()) out.append(" ").append(time);
  if (!fraction.empty()) out.append(".").append(fraction);
  return true;
}

const utf8proc_uint8_t* bytes_of_text(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

/// Whether valid UTF-8 has a combining mark, or a part of a Korean syllable. Looking is several
/// times as fast as composing.
bool has_loose_parts(std::string_view text) {
  constexpr unsigned char starts_first_mark = 0xCC;
  if (std::ranges::all_of(text, [](unsigned char c) { return c < starts_first_mark; }))
    return false;
  for (utf8proc_int32_t c = 0; !text.empty();) {
    const auto size = utf8proc_iterate(bytes_of_text(text), std::ssize(text), &c);
    if (size < 0) return false;
    text.remove_prefix(size);
    const utf8proc_category_t kind = utf8proc_category(c);
    if (kind == UTF8PROC_CATEGORY_MN || kind == UTF8PROC_CATEGORY_MC || c >> 8 == 0x11) return true;
  }
  return false;
}

}  // namespace

std::string_view Speller::respell(std::string_view value) {
  if (!by_value_) return category_name(value);
  if (value == null_marker) return {};
  for (const std::string_view word : {"true", "false"}) {
    if (same_word(value, word)) return word;
  }
  if (const auto number = read_decimal(value)) {
    const bool is_shortest = is_digit(value[0]) &&
                             value.size() == number->whole.size() + 1 + number->fraction.size() &&
                             !number->fraction.empty() && value.back() != '0';
    if (is_shortest) return value;
    std::string& name = texts_.add();
    write_decimal(*number, name);
    return name;
  }
  if (is_digit(value[0])) {
    if (std::string& name = texts_.add(); write_time(value, name)) return name;
  }
  return has_loose_parts(value) ? composed(value) : category_name(value);
}

/// Unicode's form NFC.
std::string_view Speller::composed(std::string_view text) {
  constexpr auto nfc = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE);
  code_points_.resize(2 * text.size() + 1);  // No letter has more parts than twice its bytes.
  const auto count = utf8proc_decompose(bytes_of_text(text), std::ssize(text), code_points_.data(),
                                        std::ssize(code_points_), nfc);
  if (count < 0 || count >= std::ssize(code_points_)) return text;
  const auto size = utf8proc_reencode(code_points_.data(), count, nfc);
  return texts_.add().assign(reinterpret_cast<const char*>(code_points_.data()), size);
}

bool Speller::split(std::string_view value, std::vector<std::string_view>& items) {
  items.clear();
  return by_value_ && (value == null_marker || read_printed_list(value, texts_, items));
}

}  // namespace clickodds
