#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "core/health/field_report.hpp"
#include "core/learning/figures.hpp"

namespace clickodds {

using Json = nlohmann::ordered_json;

/// `log_loss`, `normalized_entropy`, `auc` and `calibration`. One that is not defined yet is null.
Json quality_json(const QualitySummary& summary);

/// `outcome`, and `given` and `from` if it has them.
Json role_json(const ModelRole& role);

/// The settings of sampling, with the r that is in force.
Json sampling_json(const Sampler& sampler);

/// All that a state has counted: the part of `/v1/stats` that does not depend on a daemon.
Json stats_json(const Figures& state);
Json fields_json(const std::vector<FieldReport>& fields);

/// One line. It never throws: a byte that is not UTF-8 becomes U+FFFD.
std::string json_text(const Json& json);

}  // namespace clickodds
