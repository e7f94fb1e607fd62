#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "server/api/routes.hpp"
#include "server/engine/engine.hpp"
#include "server/follow/feed_reader.hpp"
#include "server/health/watch.hpp"
#include "server/http/router.hpp"
#include "server/kafka/kafka.hpp"
#include "server/metrics/run_counters.hpp"
#include "server/net/port.hpp"

namespace clickodds {

struct ServeOptions {
  EngineOptions engine;
  KafkaOptions kafka;
  FollowOptions follow;
  std::string events = "127.0.0.1:7600";
  std::string http = "127.0.0.1:7601";
  PortOptions ports;
  std::size_t http_threads = 0;  ///< 0 for half of the processors, and at most 8.
  std::uint64_t request_memory = 256 << 20;
  std::string token_file;
  std::vector<std::string> allowed_hosts;
  bool allow_unauthenticated = false;
  ReadModelOptions read_model_options;

  [[nodiscard]] bool replica() const { return kafka.replica || !follow.url.empty(); }
};

/// The whole of `serve`. For the main thread.
class Daemon {
 public:
  /// Checks the options, begins to answer the probes, and recovers, in that order. Throws Failure.
  explicit Daemon(ServeOptions options);
  ~Daemon() { stop_threads(); }

  /// Serves until SIGTERM or SIGINT, then drains and saves. `started` runs after the ready line.
  void run(const Job& started = {});

  [[nodiscard]] Engine& engine() { return *engine_; }
  [[nodiscard]] std::string url() const;

 private:
  [[nodiscard]] const ServedModels& models() const;
  [[nodiscard]] Json figures() const;
  [[nodiscard]] std::string why_no_events() const;
  void check_options();
  void start_engine();
  void follow_learner();
  void report_following(Json& stats) const;
  void open_http_port();
  void open_events_port();
  void open_routes();
  void shut_down();
  void stop_threads();

  ServeOptions options_;
  double start_time_ = unix_time();
  std::string events_address_;
  Tokens tokens_;
  Telemetry telemetry_;
  RequestMetrics requests_;
  std::unique_ptr<RunCounters> run_counters_;  ///< Null if the saved counters cannot fall.
  MemoryBudget request_memory_{options_.request_memory};
  std::vector<Router> routers_;
  std::deque<Loop> http_loops_;
  Loop bulk_loop_{"bulk"};
  std::optional<Engine> engine_;  ///< Empty on a replica.
  std::unique_ptr<Kafka> kafka_;
  Follower follower_;  ///< With --follow.
  std::optional<FeedReader> feed_reader_;
  std::optional<Watch> watch_;
  std::optional<Port> events_port_;
  std::optional<Port> http_port_;
};

}  // namespace clickodds
