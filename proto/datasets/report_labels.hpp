#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "proto/datasets/report.hpp"

namespace clickodds {

/// A pivot table names a group only on its first row. If the report does so in this one of its
/// dimensions, the result has each row's code with the name filled in. Throws Failure if the blanks
/// may as well be rows that lack the field.
std::optional<std::vector<std::uint32_t>> labels_filled_down(const Report& report,
                                                             std::size_t dimension);

}  // namespace clickodds
