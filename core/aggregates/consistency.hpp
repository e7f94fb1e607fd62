#pragma once

#include <string>
#include <vector>

#include "core/aggregates/tables.hpp"

namespace clickodds {

/// Checks that the tables could have been counted from one set of rows, given noise of `sigma` on
/// each cell: tables that share a field must agree on its margin, and all must agree on the total.
///
/// Returns a warning for each small disagreement, such as suppressing small cells leaves. Throws
/// Failure, naming the tables, for a large one or for a cell that only noise can explain.
std::vector<std::string> check_consistency(const CountTables& tables, double sigma);

}  // namespace clickodds
