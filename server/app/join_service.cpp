#include "server/app/join_service.hpp"

#include <algorithm>
#include <cctype>
#include <csignal>
#include <cstdio>
#include <future>
#include <nlohmann/json.hpp>

#include "core/base/text.hpp"
#include "server/api/routes.hpp"
#include "server/http/http_protocol.hpp"
#include "server/kafka/join_worker.hpp"

namespace clickodds {
namespace {

void check_topic_flag(std::string_view flag, const std::string& topic) {
  constexpr std::size_t longest = 249;
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  };
  if (topic.empty()) throw UsageError("join needs {} TOPIC", flag);
  if (topic.size() > longest || !std::ranges::all_of(topic, is_allowed))
    throw UsageError("{} {} is no name for a topic", flag, excerpt(topic));
}

void check_join_options(const JoinSettings& settings, const ServeOptions& serving,
                        const Tokens& tokens) {
  check_topic_flag("--from", settings.from);
  check_topic_flag("--to", settings.to);
  if (settings.from == settings.to) throw UsageError("--from and --to must be different topics");
  if (settings.window <= 0) throw UsageError("join needs a --join-window, such as 10m");
  if (settings.outcome.empty()) throw UsageError("--outcome needs a name, such as click");
  settings.sampling.validate();
  if (!is_loopback(serving.http) && tokens.empty() && !serving.allow_unauthenticated) {
    throw UsageError(
        "anyone who can reach {} could read ids and rejected lines: set tokens, with --token-file "
        "or CLICKODDS_ADMIN_TOKEN, or say --allow-unauthenticated",
        serving.http);
  }
  check_tls(serving.ports);
}

std::vector<Route> worker_routes(const JoinWorker& worker, const Watch& watch,
                                 const RequestMetrics& requests) {
  const auto stats = [&watch] {
    Json json = watch.stats();
    for (const char* key :
         {"fields", "predictions", "unknown_query_fields", "out_of_range_amounts"})
      json.erase(key);
    return json;
  };
  const auto answer_readiness = [&worker](Exchange& exchange) {
    if (!worker.figures().value("ready", false))
      throw HttpError(503, "this worker is not a member of its consumer group yet");
    exchange.response.body = "{\"status\":\"ready\"}\n";
  };
  std::vector<Route> routes = stats_routes(stats, requests, nullptr);
  routes.push_back({"GET", "/readyz", Role::anyone, answer_readiness});
  return routes;
}

/// Whatever is not committed in time, the next owners read again.
void work_until_signal(JoinWorker& worker, const sigset_t& stops) {
  std::promise<void> finished;
  const std::jthread thread = start_thread("join", [&] {
    worker.run();
    finished.set_value();
  });
  int received = 0;
  ::sigwait(&stops, &received);
  announce(Severity::info, "shutting down");
  worker.stop();
  const std::chrono::seconds patience(worker.figures().value("ready", false) ? 10 : 1);
  if (finished.get_future().wait_for(patience) == std::future_status::ready) return;
  announce(Severity::warning,
           "stopping without waiting for Kafka: the next owners go on from the last commit");
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

void run_join_service(const JoinSettings& settings, const ServeOptions& serving) {
  const sigset_t stops = stop_signals();
  ::pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  std::signal(SIGPIPE, SIG_IGN);  // A closed log pipe is no reason to stop.
  const Tokens tokens(serving.token_file);
  check_join_options(settings, serving, tokens);
  Telemetry telemetry;
  std::unique_ptr<JoinWorker> worker;
  if constexpr (CLICKODDS_KAFKA) worker = make_join_worker(serving.kafka, settings, telemetry);
  if (!worker) throw UsageError("this clickodds was built without Kafka");

  const Follower no_model;
  const Watch watch(no_model, nullptr, telemetry, [&, start_time = unix_time()] {
    Json stats = worker->figures();
    stats["role"] = "join";
    stats["version"] = CLICKODDS_VERSION;
    stats["start_time"] = start_time;
    telemetry.report(stats);
    return stats;
  });
  RequestMetrics requests;
  MemoryBudget request_memory(serving.request_memory);
  Router router(health_route(), tokens, serving.allowed_hosts, requests);
  router.open(worker_routes(*worker, watch, requests));
  Loop loop("http");
  const Port port(serving.http, serving.ports, std::array{&loop}, telemetry.http_port,
                  http_protocol({&router, 1}, request_memory));
  loop.start();
  fmt::print("ready http={}\n", port.address());
  std::fflush(stdout);
  work_until_signal(*worker, stops);
  loop.stop();
  exit_soon(EXIT_SUCCESS);
}

}  // namespace clickodds
