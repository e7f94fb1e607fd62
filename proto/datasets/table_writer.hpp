#pragma once

#include <functional>
#include <string_view>

#include "core/aggregates/tables.hpp"

namespace clickodds {

/// Hands `write` the tables as CSV, a piece at a time. Numbers read back exactly. The `fold`
/// column is left out when there is only one.
void write_tables(const CountTables& tables, const std::function<void(std::string_view)>& write);

}  // namespace clickodds
