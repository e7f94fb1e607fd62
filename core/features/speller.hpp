#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text_store.hpp"

namespace clickodds {

/// True for every value that a Speller would rename or split, and for few others. RowHasher has the
/// same test for vectors.
inline bool looks_odd(std::string_view value) {
  const std::size_t size = value.size();
  if (size == 0) return false;
  const auto load = [&]<class Word>(Word word, std::size_t at) {
    std::memcpy(&word, value.data() + at, sizeof word);
    return std::uint64_t{word};
  };
  std::uint64_t start = 0;  // Has the first four bytes, or the first two of a shorter value.
  std::uint64_t all = 0;
  std::uint64_t marks = 0;  // Bit 4 of a byte is set for a space, or punctuation such as . and -.
  const auto take = [&](std::uint64_t word) {
    all |= word;
    marks |= word >> 1 & ~(word | word >> 2);
    return word;
  };
  // These are XXH3's classes of size, so the processor mispredicts no more often than for hashing.
  if (size > 8) {
    start = take(load(std::uint64_t{}, 0));
    for (std::size_t at = 8; at + 8 < size; at += 8) take(load(std::uint64_t{}, at));
    take(load(std::uint64_t{}, size - 8));
  } else if (size >= 4) {
    start = take(load(std::uint32_t{}, 0) | load(std::uint32_t{}, size - 4) << 32);
  } else {
    start = take(load(std::uint8_t{}, 0) | load(std::uint8_t{}, size / 2) << 8 |
                 load(std::uint8_t{}, size - 1) << 16);
  }
  const std::uint32_t lower = static_cast<std::uint32_t>(start) | 0x20202020;
  const auto bit = [](bool is) { return static_cast<unsigned>(is); };
  const unsigned has_exponent = bit(size <= 4) & bit((lower >> 8 & 0xff) == 'e');
  const unsigned number_or_time =
      bit((start & 0xff) <= '9') & (bit((marks & 0x1010101010101010) != 0) | has_exponent);
  const unsigned boolean = bit(lower == 0x65757274) | bit(lower == 0x736c6166);  // true, fals
  const unsigned bracket_or_backslash = bit((lower & 0xff) - '{' < 2);
  return (number_or_time | boolean | bracket_or_backslash | bit((all & 0x8080808080808080) != 0)) !=
         0;
}

/// True for every value that `Speller::split` takes apart.
inline bool may_be_list(std::string_view value) {
  return !value.empty() && (value[0] == '[' || value[0] == '{' || value[0] == '\\');
}

/// Gives a value one name, whichever program wrote it:
///
///     True, TRUE                       true
///     1.50, 15.0e-1, 0E-9, -0.0        1.5, 1.5, 0, 0
///     2025-03-01T00:00:00.000Z         2025-03-01
///     2025-03-01T14:30:00+00:00        2025-03-01 14:30:00
///     a and then a combining accent    the composed letter
///     \N                               nothing
///
/// Saved models depend on these names. For one thread. What it gives lasts until `clear`, or as
/// long as the value.
class Speller {
 public:
  /// Without `by_value` it does only what `category_name` does.
  explicit Speller(bool by_value = true) : by_value_(by_value) {}

  std::string_view name(std::string_view value) {
    if (!looks_odd(value)) [[likely]]
      return value;
    return respell(value);
  }

  /// Whether the value is a list as Python, NumPy, DuckDB or PostgreSQL prints it. Then `items` are
  /// its values, which still need their names. `\N` is a list of none.
  bool split(std::string_view value, std::vector<std::string_view>& items);

  void clear() { texts_.clear(); }

 private:
  std::string_view respell(std::string_view value);
  std::string_view composed(std::string_view text);

  bool by_value_;
  TextStore texts_;
  std::vector<std::int32_t> code_points_;
};

}  // namespace clickodds
