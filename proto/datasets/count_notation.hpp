#pragma once

#include <string_view>

#include "proto/datasets/log_options.hpp"

namespace clickodds {

/// How a sheet writes its counts.
struct CountNotation {
  DecimalMark decimal = DecimalMark::detect;  ///< As the user or the sheet's numbers have shown.
  bool semicolons = false;
  bool fractions = false;  ///< Counts are expected that are not whole.

  /// A blank is 0. Throws Failure for what is not a number, or could be either of two.
  [[nodiscard]] double read(std::string_view text, std::string_view column) const;
};

/// Whether a cell is empty, or has the dashes that reports show for nothing.
constexpr bool is_blank_cell(std::string_view cell) {
  return cell.empty() || cell == "-" || cell == "--" || cell == "\u2014" || cell == "\u2013";
}

}  // namespace clickodds
