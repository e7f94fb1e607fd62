#pragma once

#include <cstddef>
#include <vector>

#include "proto/datasets/report.hpp"

namespace clickodds {

/// The rows of a report that only add up others, in order. It must have its dimensions and counts.
std::vector<std::size_t> find_totals(const Report& report);

}  // namespace clickodds
