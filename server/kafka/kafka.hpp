#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/engine/engine.hpp"

namespace clickodds {

struct KafkaOptions {
  std::string brokers;
  std::string events_topic;
  std::string model_topic;
  bool replica = false;
  std::string config_file;            ///< Lines of librdkafka's settings.
  std::vector<std::string> settings;  ///< More of them, each KEY=VALUE.
  double publish_interval = 0.5;      ///< Seconds.
  double snapshot_interval = 300;

  [[nodiscard]] bool used() const {
    return replica || !(brokers + events_topic + model_topic + config_file).empty() ||
           !settings.empty();
  }
};

/// All that a daemon does through Kafka, behind an interface so that a build can leave it out.
/// For the main thread, in the order of its members, except for the last two.
class Kafka {
 public:
  virtual ~Kafka() = default;

  /// Null for a learner.
  [[nodiscard]] virtual const ServedModels* replica() const = 0;
  /// As `Restore`. With a model topic, it waits for the broker and fences any other learner.
  virtual bool restore(const Start& start) = 0;
  /// `engine` is null for a replica. It must start next, and run until `stop_reading` returns.
  virtual void start(Engine* engine) = 0;
  virtual void stop_reading() = 0;
  /// Once all is learned and saved, publishes it. Throws Failure if another learner took over.
  virtual void finish() = 0;

  /// Whether it has learned all that the events topic held when it began to read.
  [[nodiscard]] virtual bool caught_up() const = 0;
  virtual void report(Json& stats) const = 0;
};

/// Throws UsageError.
std::unique_ptr<Kafka> make_kafka(const KafkaOptions& options);

}  // namespace clickodds
