#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "proto/datasets/schema.hpp"

namespace clickodds {

/// How a table is laid out, as far as its first lines tell.
struct SheetLayout {
  char delimiter = ',';
  std::size_t titles = 0;  ///< Lines above the table.
  /// The columns of a table without a header. Empty if the first row names them.
  std::vector<std::string> names;
  /// Stays `detect` if the lines leave it open, as 1,234 does.
  DecimalMark decimal = DecimalMark::detect;

  /// `head` is the first lines, in UTF-8 and without their endings.
  static SheetLayout of(std::span<const std::string> head, const Schema& schema);
};

/// The delimiter by which a line is a header with a familiar name in it, or 0.
char header_delimiter(std::string_view line, const Schema& schema);

/// I1 to I13, the fields of a Criteo log that hold counts.
std::vector<std::string> criteo_count_fields();

}  // namespace clickodds
