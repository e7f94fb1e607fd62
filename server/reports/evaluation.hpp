#pragma once

#include <string>
#include <string_view>

#include "core/quality/evaluation.hpp"
#include "server/reports/text.hpp"

namespace clickodds {

std::string evaluation_json(const EvaluationReport& report);
std::string evaluation_text(const EvaluationReport& report);

/// One HTML page with plots, which runs no script and loads nothing.
std::string evaluation_page(const EvaluationReport& report, std::string_view subject);

/// A row of figures about a sample, and the headings that go above such rows.
std::vector<std::string> sample_row(std::string name, const Sample& sample);
std::vector<std::string> sample_headings(std::string name);

/// The headings, and then a row for the whole and for each slice.
TextRows comparison_rows(const EvaluationReport& report);

/// 1 or -1 when the sample's interval shows that p is too high or too low, and otherwise 0.
int miscalibration(const Sample& sample);

}  // namespace clickodds
