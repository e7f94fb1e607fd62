#pragma once

#include <string>

#include "server/metrics/request_metrics.hpp"
#include "server/metrics/telemetry.hpp"

namespace clickodds {

/// Prometheus text. The metrics are read from the document of `/v1/stats`, so the two agree, and
/// one whose part is not in that document is left out.
std::string metrics_text(const Json& stats, const RequestMetrics& requests);

}  // namespace clickodds
