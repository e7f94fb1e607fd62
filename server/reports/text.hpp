#pragma once

#include <string>
#include <vector>

namespace clickodds {

using TextRows = std::vector<std::vector<std::string>>;

/// Rows in aligned columns: the first to the left, the others to the right.
std::string aligned_text(const TextRows& rows);

/// With so many decimals, or `-` for a figure that is not defined.
std::string fixed_text(double number, int decimals);

/// A whole number with commas between its thousands.
std::string count_text(double count);

/// A probability as a percentage with three significant digits.
std::string percent_text(double p);

}  // namespace clickodds
