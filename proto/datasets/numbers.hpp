#pragma once

#include <string>
#include <string_view>

#include "proto/datasets/log_options.hpp"

namespace clickodds {

/// Whether `text` is a number as a spreadsheet shows it with this decimal mark, with or without
/// marks between the thousands: `1.234,5` and `1 234,5` for the comma, `1,234.5` for the point.
bool is_local_number(std::string_view text, DecimalMark mark);

/// Appends such a number as a program would write it: `1234.5`.
void append_plain_number(std::string& out, std::string_view text, DecimalMark mark);

}  // namespace clickodds
