#pragma once

#include <cstddef>
#include <vector>

#include "proto/datasets/report.hpp"

namespace clickodds {

/// The rows of a report that only add up others, in order. It must have its dimensions and counts.
std::vector<std::size_t> find_totals(const Report& report);

/// Whether totals seem to be left among the rows that have not been marked as such: those of
/// GROUPING SETS, or of a CUBE whose fields are also NULL at times.
bool counts_twice(const Report& report);

}  // namespace clickodds
