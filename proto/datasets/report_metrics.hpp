#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "proto/datasets/report.hpp"

namespace clickodds {

/// The columns of a report that measure its rows, such as `ctr` and `cost`, in order. As features
/// they would give the label away, and no query has them. None that `fields` names is one.
std::vector<std::size_t> find_metrics(const Report& report, const NameSet& fields);

/// A metric's cells may have a unit that is not known here, as `CHF 41.20` has, or a stray word.
bool mostly_figures(std::span<const std::string> values);

/// A cell without the percent or currency sign around its number: `1.5` for `< $1.5`.
std::string_view without_units(std::string_view cell);

}  // namespace clickodds
