#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "server/kafka/client.hpp"

namespace clickodds {

/// Feeds every partition of a topic to the engine. Offsets travel in the batches, so they are
/// saved with the model and with nothing else, and Kafka's own record of them is not used.
class EventConsumer {
 public:
  EventConsumer(const KafkaConfig& config, std::string topic)
      : topic_(std::move(topic)), client_(KafkaClient::consumer(config, health_, "error")) {}
  ~EventConsumer() { stop(); }

  void start(Engine& engine);
  void stop();

  /// For any thread.
  [[nodiscard]] Json report() const;

 private:
  struct Partition {
    Records unfed;
    std::atomic<std::int64_t> next = 0;
    std::int64_t goal = 0;  ///< Where it ended when it was last caught up.
    bool out_of_range = false;
    bool stranded = false;  ///< It no longer reaches `next`, and is not read.
    bool changed = true;    ///< Since it was last fed.
  };

  void run();
  void look_at_cluster();
  [[nodiscard]] std::optional<std::pair<std::int64_t, std::int64_t>> range_of(
      std::int32_t id) const;
  bool add_partition();
  void find_way_back(std::int32_t id);
  void gather();
  void feed();

  std::string topic_;
  Health health_{"events"};
  KafkaClient client_;
  Engine* engine_ = nullptr;
  mutable std::mutex mutex_;  ///< For adding partitions while others report.
  std::deque<Partition> partitions_;
  bool reachable_ = false;  ///< All partitions, at the last look.
  std::atomic<std::uint64_t> lost_records_ = 0;
  std::atomic<bool> stopping_ = false;
  std::jthread thread_;
};

}  // namespace clickodds
