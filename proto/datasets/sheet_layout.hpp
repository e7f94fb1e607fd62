#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "proto/datasets/log_options.hpp"
#include "proto/datasets/sheet.hpp"

namespace clickodds {

/// How many of a line's cells are names that the caller expects in a header.
using CountFamiliar = std::function<std::size_t(std::span<const std::string_view>)>;

/// How a sheet is laid out, as far as its first lines tell.
struct SheetLayout {
  char delimiter = ',';
  std::size_t titles = 0;  ///< Lines above the header.
  /// The columns of a sheet without a header. Empty if the first row names them.
  std::vector<std::string> names;

  /// `head` is the first lines, in UTF-8 and without their endings.
  static SheetLayout of(std::span<const std::string> head, const LogOptions& options,
                        const CountFamiliar& familiar);
};

/// The delimiter by which a line is a header with a familiar name in it, or 0.
char header_delimiter(std::string_view line, const LogOptions& options,
                      const CountFamiliar& familiar);

/// Adds to a shape that has its columns what these rows show of how its numbers are written.
void study_numbers(std::span<const std::string> rows, char delimiter, SheetShape& shape);

/// I1 to I13, the fields of a Criteo log that hold counts.
std::vector<std::string> criteo_count_fields();

}  // namespace clickodds
