#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "proto/datasets/log_options.hpp"

namespace clickodds {

/// Whether `text` is a number as a spreadsheet shows it with this decimal mark, with or without
/// marks between the thousands: `1.234,5` and `1 234,5` for the comma, `1,234.5` for the point.
bool is_local_number(std::string_view text, DecimalMark mark);

/// Appends such a number as a program would write it: `1234.5`.
void append_plain_number(std::string& out, std::string_view text, DecimalMark mark);

/// Counts the cells that are a number by only one of the marks, as 12,5 and 0.125 are.
struct MarkTally {
  std::size_t points = 0;
  std::size_t commas = 0;

  void add(std::string_view cell);
  MarkTally& operator+=(const MarkTally& other);

  /// The commoner mark, or `detect` if no cell has shown either.
  [[nodiscard]] DecimalMark commoner() const;
};

/// The message for a number such as 1,234 in a file that does not show its decimal mark.
std::string ambiguous_number(std::string_view text, std::string_view column);

}  // namespace clickodds
