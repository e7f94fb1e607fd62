#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace clickodds {

constexpr bool is_space(char c) {
  return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

constexpr int lower_case(char c) {
  return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/// Equal but for the case of ASCII letters.
constexpr bool same_word(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower_case, lower_case);
}

/// Whether the whole of `text` spells a number. `inf`, `nan` and `1e400` count, and come back
/// non-finite, so that a caller can refuse them instead of taking them for words.
bool parse_number(std::string_view text, double& number);

/// The same. It is inline because GCC returns an optional through memory, which stalls the caller.
inline std::optional<double> parse_number(std::string_view text) {
  double number = 0;
  return parse_number(text, number) ? std::optional(number) : std::nullopt;
}

/// Client text made safe for a message or a log line: short, valid UTF-8, no control characters.
std::string excerpt(std::string_view text, std::size_t longest = 60);

/// `a == b` for short text, where overlapping loads beat both a loop and a call to memcmp.
inline bool same_name(std::string_view a, std::string_view b) {
  const std::size_t size = a.size();
  const auto same_ends = [&](std::size_t bytes) {
    return std::memcmp(a.data(), b.data(), bytes) == 0 &&
           std::memcmp(&a[size - bytes], &b[size - bytes], bytes) == 0;
  };
  if (size != b.size()) return false;
  if (size >= 2 && size <= 4) return same_ends(2);
  if (size >= 4 && size <= 8) return same_ends(4);
  if (size >= 8 && size <= 16) return same_ends(8);
  return a == b;
}

}  // namespace clickodds
