#include "server/app/daemon.hpp"

#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "server/http/http_protocol.hpp"
#include "server/tcp/events_protocol.hpp"

namespace clickodds {
namespace {

/// Raises the limit on file descriptors as far as is allowed. Returns how many connections each
/// port can then have without starving the journal.
std::size_t connections_that_fit() {
  constexpr rlim_t reserved = 48;
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  const rlimit raised{files.rlim_max, files.rlim_max};
  if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) files = raised;
  return (std::max(files.rlim_cur, reserved + 16) - reserved) / 2;
}

}  // namespace

Daemon::Daemon(ServeOptions options) : options_(std::move(options)), tokens_(options_.token_file) {
  // Until it serves it has acknowledged nothing, and its storage is safe against a crash.
  exit_on_stop_signals<EXIT_SUCCESS>();
  check_options();
  std::signal(SIGPIPE, SIG_IGN);  // A closed log pipe is no reason to stop.
  if (options_.kafka.used()) {
    if constexpr (CLICKODDS_KAFKA) kafka_ = make_kafka(options_.kafka);
    if (!kafka_) throw UsageError("this clickodds was built without Kafka");
  }

  if (!options_.follow.url.empty()) follow_learner();

  open_http_port();
  if (!options_.replica()) start_engine();
  open_events_port();
  events_address_ = events_port_->address();
}

void Daemon::start_engine() {
  bool from_kafka = false;
  engine_.emplace(options_.engine, telemetry_, [&](const Start& start) {
    return from_kafka = kafka_ && kafka_->restore(start);
  });
  if (engine_->saves() && options_.kafka.model_topic.empty()) return;
  run_counters_ = std::make_unique<RunCounters>();
  // The records since the snapshot were counted by the last learner, so `figures` waits for those.
  if (from_kafka && !options_.kafka.events_topic.empty()) return;
  run_counters_->begin([this] { return engine_->saved_stats(); });
}

void Daemon::check_options() {
  for (const std::string& address : {options_.events, options_.http}) {
    if (is_loopback(address) || !tokens_.empty() || options_.allow_unauthenticated) continue;
    throw UsageError(
        "anyone who can reach {} could change the model: set tokens, with --token-file or "
        "CLICKODDS_ADMIN_TOKEN, or say --allow-unauthenticated",
        address);
  }
  if (!options_.follow.url.empty() && options_.kafka.used())
    throw UsageError("--follow takes the model from a learner, so it takes no flags for Kafka");
  if (options_.follow.url.empty() && !options_.follow.ca_file.empty())
    throw UsageError("--follow-ca needs --follow");
  check_tls(options_.ports);
  check_free({options_.events, options_.http});  // Before anything is saved, or anyone fenced.
  if (const std::size_t fit = connections_that_fit(); fit < options_.ports.max_connections) {
    announce(Severity::warning, "the limit on open files allows only {} connections a port", fit);
    options_.ports.max_connections = fit;
  }
  options_.http_threads = threads_or_default(options_.http_threads);
}

std::string Daemon::why_no_events() const {
  const KafkaOptions& kafka = options_.kafka;
  if (options_.replica())
    return "this is a replica, which learns nothing: send events to the learner";
  if (kafka.events_topic.empty() || kafka.model_topic.empty()) return {};
  return fmt::format("events must go to the Kafka topic {}, from which they can be recovered",
                     kafka.events_topic);
}

void Daemon::follow_learner() {
  if (const char* token = std::getenv("CLICKODDS_FOLLOW_TOKEN")) options_.follow.token = token;
  feed_reader_.emplace(options_.follow, follower_, [this](std::string_view error) {
    if (!error.empty()) return announce(Severity::error, "cannot follow the learner: {}", error);
    announce(Severity::info, "caught up with model version {}", follower_.head().version);
  });
}

void Daemon::report_following(Json& stats) const {
  const auto [staleness, error, errors] = feed_reader_->status();
  Json& json = stats["replica"] = {{"failing", !error.empty()}, {"errors", errors}};
  if (!error.empty()) json["error"] = error;
  if (!staleness) return;
  json["staleness_seconds"] = *staleness;
  const Version::Head head = follower_.first().current()->head;
  stats["model_version"] = head.version;
  stats["r"] = head.r;
}

/// Recovery and waiting for brokers can take minutes, in which a supervisor must see it alive.
void Daemon::open_http_port() {
  std::vector<Loop*> loops;
  for (std::size_t i = 0; i < options_.http_threads; ++i) {
    loops.push_back(&http_loops_.emplace_back("http"));
    routers_.emplace_back(health_route(), tokens_, options_.allowed_hosts, requests_);
  }
  http_port_.emplace(options_.http, options_.ports, loops, telemetry_.http_port,
                     http_protocol(routers_, request_memory_));
  for (Loop& loop : http_loops_) loop.start();
}

void Daemon::open_events_port() {
  PortCounts& senders = telemetry_.events_port;
  if (const std::string no_events = why_no_events(); !no_events.empty()) {
    events_port_.emplace(options_.events, options_.ports, std::array{&http_loops_.front()}, senders,
                         refusing_protocol(no_events, senders));
    return;
  }
  std::vector<Loop*> loops;
  for (Ingest& ingest : engine_->ingests()) loops.push_back(&ingest.loop());
  events_port_.emplace(options_.events, options_.ports, loops, senders,
                       events_protocol(engine_->ingests(), tokens_, senders));
}

void Daemon::open_routes() {
  bulk_loop_.start();
  for (std::size_t i = 0; i < routers_.size(); ++i) {
    Engine* const engine = engine_ ? &*engine_ : nullptr;
    std::vector<Route> routes = query_routes(models(), telemetry_, bulk_loop_);
    for (const auto& more :
         {status_routes(models().first(), *watch_, requests_, run_counters_.get()),
          learner_routes(engine, models(), bulk_loop_, *watch_, why_no_events(),
                         request_memory_.limit()),
          model_routes(models(), engine, options_.read_model_options)}) {
      routes.insert(routes.end(), more.begin(), more.end());
    }
    http_loops_[i].call([&] { routers_[i].open(std::move(routes)); });
  }
}

const ServedModels& Daemon::models() const {
  if (engine_) return engine_->models();
  return kafka_ ? *kafka_->replica() : follower_;
}

Json Daemon::figures() const {
  Json stats = Json::object();
  if (run_counters_ && kafka_ && kafka_->caught_up())
    run_counters_->begin([this] { return engine_->saved_stats(); });
  if (engine_) engine_->report(stats);
  if (kafka_) kafka_->report(stats);
  if (feed_reader_) report_following(stats);
  stats["ready"] = models().first().current()->head.warm;
  stats["events_address"] = events_address_;
  stats["role"] = engine_ ? "learner" : "replica";
  stats["version"] = CLICKODDS_VERSION;
  stats["start_time"] = start_time_;
  stats["request_memory"] = {{"used", request_memory_.used()}, {"limit", request_memory_.limit()}};
  stats["refused_senders"] = telemetry_.events_port.refused + requests_.refused_senders;
  telemetry_.report(stats);
  return stats;
}

std::string Daemon::url() const {
  return (options_.ports.tls_certificate.empty() ? "http://" : "https://") + http_port_->address();
}

void Daemon::run(const Job& started) {
  if (kafka_) kafka_->start(engine_ ? &*engine_ : nullptr);
  const sigset_t stops = stop_signals();
  ::pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  if (engine_) engine_->start();
  watch_.emplace(models(), engine_ ? &*engine_ : nullptr, telemetry_, [this] { return figures(); });
  open_routes();
  fmt::print("ready events={} http={}\n", events_port_->address(), http_port_->address());
  std::fflush(stdout);
  if (started) started();

  int received = 0;
  ::sigwait(&stops, &received);
  announce(Severity::info, "shutting down");
  shut_down();
}

void Daemon::shut_down() {
  if (engine_) engine_->stop_retrying();
  events_port_->close();
  http_port_->close();
  if (kafka_) kafka_->stop_reading();
  // Long enough for acknowledgements to go out. A client that is not reading is not waited for.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (telemetry_.events_port.open + telemetry_.http_port.open > 0 &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  stop_threads();
  try {
    if (engine_) engine_->finish();
    if (kafka_) kafka_->finish();
  } catch (const Failure&) {
    if (kafka_) exit_soon(EXIT_FAILURE);
    throw;
  }
  if (kafka_) exit_soon(EXIT_SUCCESS);
}

void Daemon::stop_threads() {
  if (watch_) watch_->stop();
  if (kafka_) kafka_->stop_reading();
  if (engine_) engine_->stop();
  bulk_loop_.stop();
  for (Loop& loop : http_loops_) loop.stop();
}

}  // namespace clickodds
