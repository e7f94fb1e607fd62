#include "server/api/replies.hpp"
#include "server/api/routes.hpp"
#include "server/health/watch.hpp"
#include "server/metrics/exposition.hpp"
#include "server/metrics/run_counters.hpp"
#include "server/reports/stats.hpp"
#include "server/status/page.hpp"

namespace clickodds {
namespace {

constexpr std::string_view openapi_text =
#include "embedded/openapi.yaml.inc"
    ;

void answer_readiness(const ServedModel& model, Exchange& exchange) {
  const auto version = model.current();
  if (!version->features) throw HttpError(503, "this replica has not caught up with a model yet");
  if (!version->head.warm)
    throw HttpError(503, "the model has not learned --ready-after clicks yet");
  exchange.response.body = "{\"status\":\"ready\"}\n";
}

}  // namespace

Route health_route() {
  const auto answer = [](Exchange& exchange) { exchange.response.body = "{\"status\":\"ok\"}\n"; };
  return {"GET", "/healthz", Role::anyone, answer};
}

std::vector<Route> stats_routes(const std::function<Json()>& stats, const RequestMetrics& requests,
                                const RunCounters* counters) {
  const auto answer_stats = [stats](Exchange& exchange) {
    exchange.response.body = json_text(stats()) + '\n';
  };
  const auto answer_metrics = [stats, &requests, counters](Exchange& exchange) {
    exchange.response.content_type = "text/plain; version=0.0.4; charset=utf-8";
    exchange.response.body =
        metrics_text(counters != nullptr ? counters->rebased(stats) : stats(), requests);
  };
  return {{"GET", "/v1/stats", Role::admin, answer_stats},
          {"GET", "/metrics", Role::anyone, answer_metrics}};
}

std::vector<Route> status_routes(const ServedModel& model, const Watch& watch,
                                 const RequestMetrics& requests, const RunCounters* counters) {
  const auto answer_openapi = [](Exchange& exchange) {
    exchange.response.content_type = "application/yaml";
    exchange.response.body = openapi_text;
  };
  const auto answer_model_stats = [&watch](Exchange& exchange) {
    const std::string_view name = exchange.request.model();
    respond_with(exchange,
                 name == default_model ? watch.stats() : found(watch.of(name), name)->stats());
  };
  std::vector<Route> routes = stats_routes([&watch] { return watch.stats(); }, requests, counters);
  routes.push_back({"GET", "/v1/models/{name}/stats", Role::admin, answer_model_stats});
  routes.push_back(
      {"GET", "/readyz", Role::anyone, std::bind_front(answer_readiness, std::cref(model))});
  routes.push_back({"GET", "/openapi.yaml", Role::anyone, answer_openapi});
  routes.push_back(status_page_route());
  return routes;
}

}  // namespace clickodds
