#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/scoring/served_model.hpp"
#include "server/http/exchange.hpp"
#include "server/metrics/request_metrics.hpp"
#include "server/metrics/telemetry.hpp"

// The HTTP API, which proto/openapi.yaml describes. Each list is for one thread, and what it is
// made from must outlive that thread.

namespace clickodds {

class Engine;
struct ModelOptions;
class Loop;
class RunCounters;
class Watch;

/// Explanations and large queries take turns on `bulk`, where they hold up no other query, and only
/// one at a time needs memory to be worked on.
std::vector<Route> query_routes(const ServedModels& models, Telemetry& telemetry, Loop& bulk);

/// It needs nothing, so it can answer while the daemon starts.
Route health_route();

/// `/v1/stats` and `/metrics`. `stats` gives the document of the first. The metrics use `counters`,
/// unless that is null.
std::vector<Route> stats_routes(const std::function<Json()>& stats, const RequestMetrics& requests,
                                const RunCounters* counters);

/// Those, and the routes that tell of a daemon with a model.
std::vector<Route> status_routes(const ServedModel& model, const Watch& watch,
                                 const RequestMetrics& requests, const RunCounters* counters);

/// Without an engine, as on a replica, they refuse, but for `GET /v1/model`. So does `/v1/events`,
/// with those words, unless `no_events` is empty. A model that is sent may be as large as
/// `request_memory`.
std::vector<Route> learner_routes(Engine* engine, const ServedModels& models, Loop& bulk,
                                  const Watch& watch, const std::string& no_events,
                                  std::size_t request_memory);

/// Reads a JSON object whose keys are the flags for a model. Throws UsageError.
using ReadModelOptions = std::function<ModelOptions(const Json&)>;

/// Those that list, add, change, delete and promote models. Without an engine they only list.
std::vector<Route> model_routes(const ServedModels& models, Engine* engine,
                                const ReadModelOptions& read_options);

}  // namespace clickodds
