#pragma once

#include <cstddef>
#include <string_view>

namespace clickodds {

std::string_view strip_zero_fraction(std::string_view value);

/// The name of an id, and of a category in a model of release 2.1 or before: its text, except that
/// a whole number loses a trailing `.0`.
inline std::string_view category_name(std::string_view value) {
  // No branch depends on the length of a value or on its last digit, which cannot be predicted.
  const std::size_t size = value.size();
  if (size == 0 || value[size - 1 - static_cast<std::size_t>(size > 1)] != '.') [[likely]]
    return value;
  return value.ends_with(".0") ? strip_zero_fraction(value) : value;
}

/// The name of the log-scale bucket that holds a finite `x`, such as `[4,6)`. Zero has its own,
/// and the edges are 1, 1.5, 2, 3, 4, 6, ..., continued downwards and mirrored below zero.
std::string_view bucket_name(double x);

}  // namespace clickodds
