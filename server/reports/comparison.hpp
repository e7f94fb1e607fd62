#pragma once

#include <string>
#include <vector>

#include "core/quality/comparison.hpp"
#include "server/reports/stats.hpp"

namespace clickodds {

Json comparison_json(const Comparison& comparison);

/// A row of figures, and the headings that go above such rows. Its last cell says `better` or
/// `worse` if the interval leaves out 0.
std::vector<std::string> comparison_row(std::string name, const Comparison& comparison);
std::vector<std::string> comparison_headings(std::string name);

}  // namespace clickodds
