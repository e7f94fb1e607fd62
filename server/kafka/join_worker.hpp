#pragma once

#include <memory>

#include "server/kafka/kafka.hpp"
#include "server/workers/workbench.hpp"

namespace clickodds {

/// All that `join` does through Kafka, behind an interface so that a build can leave it out.
class JoinWorker {
 public:
  virtual ~JoinWorker() = default;

  /// Works until it is stopped, and then commits and leaves its group. Throws Failure.
  virtual void run() = 0;

  // For any thread.
  virtual void stop() = 0;
  /// Its part of the document of `/v1/stats`, as of its last commit.
  [[nodiscard]] virtual Json figures() const = 0;
};

/// It does not wait for the brokers. Throws Failure.
std::unique_ptr<JoinWorker> make_join_worker(const KafkaOptions& kafka, JoinSettings settings,
                                             Telemetry& telemetry);

}  // namespace clickodds
