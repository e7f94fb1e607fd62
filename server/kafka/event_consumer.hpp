#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>

#include "server/kafka/group_offsets.hpp"
#include "server/kafka/landmark_check.hpp"

namespace clickodds {

/// Feeds every partition of a topic to the engine. Offsets travel in the batches, so they are saved
/// with the model and with nothing else. Each partition starts, fails and recovers by itself.
///
/// A backlog comes from the brokers in long runs of one partition. If records are keyed by a
/// feature, a model would take each run for a change in the traffic. So it reads ahead, and the
/// partitions take short turns.
class EventConsumer {
 public:
  EventConsumer(const KafkaConfig& config, std::string topic)
      : topic_(std::move(topic)),
        client_(KafkaClient::consumer(config, health_, "error")),
        check_(config, health_, topic_) {}
  ~EventConsumer() { stop(); }

  void start(Engine& engine);
  void stop();
  /// Once all is learned and saved, shows the last offsets in the consumer group.
  void finish();

  // For any thread.
  [[nodiscard]] bool caught_up() const { return caught_up_; }
  [[nodiscard]] Json report() const;

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr std::size_t most_bytes_ahead = 64 << 20;

  /// Some records of one partition, to be fed in one turn.
  struct Turn {
    std::string text;
    std::vector<Records::Record> records;
    std::int64_t last_time = 0;  ///< Of the last record.

    [[nodiscard]] std::size_t bytes() const {
      return text.size() + std::span(records).size_bytes();
    }
  };

  struct Partition {
    std::int32_t id;
    Records unfed;
    std::deque<Turn> ahead;
    std::atomic<std::int64_t> next;  ///< To be fed. Negative until its first offset is known.
    std::int64_t next_to_read = 0;
    std::int64_t goal = 0;  ///< Where it ended when it was last caught up.
    std::optional<std::int64_t> first_goal;
    bool has_leader = false;
    bool reading = false;
    bool changed = true;  ///< Since it was last fed.

    // A landmark is checked only if it was read before the last check began. Otherwise it might be
    // from a new topic already.
    std::optional<Landmark> to_check;
    std::optional<Landmark> to_check_next;

    [[nodiscard]] bool stranded() const { return unfed.landmark && unfed.landmark->missing; }
  };

  void run();
  void look_at_cluster();
  void add_partition();
  [[nodiscard]] static std::string trouble_of(const Partition& partition);
  void take_finding(Partition& partition, LandmarkCheck::Finding finding);
  void start_reading(Partition& partition);
  void stop_reading(Partition& partition);
  void strand(Partition& partition);
  [[nodiscard]] bool awaits_a_partition() const;
  void gather();
  void keep(Partition& partition, const KafkaMessage& message);
  void feed();
  void take_turn(Partition& partition);
  void pace_join_clock();
  void show_offsets();
  [[nodiscard]] bool has_caught_up(const Partition& partition) const;

  std::string topic_;
  Health health_{"events"};
  KafkaClient client_;
  LandmarkCheck check_;
  GroupOffsets group_{client_};
  Engine* engine_ = nullptr;
  mutable std::mutex mutex_;  ///< For adding partitions while others report.
  std::deque<Partition> partitions_;
  std::size_t bytes_ahead_ = 0;
  bool reachable_ = false;  ///< The topic, at the last look.
  Clock::time_point next_goals_;
  Clock::time_point last_start_;  ///< Of reading a partition.
  std::atomic<std::uint64_t> read_records_ = 0;
  std::atomic<std::uint64_t> lost_records_ = 0;
  std::atomic<bool> caught_up_ = false;
  std::atomic<bool> stopping_ = false;
  std::jthread thread_;
};

}  // namespace clickodds
