#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <semaphore>

#include "proto/files/model_file.hpp"
#include "server/kafka/topic_writer.hpp"

namespace clickodds {

/// Keeps a learner's model in a topic: deltas for replicas, and now and then a snapshot, which also
/// holds all that another learner needs in order to take over. Its members are those of `Kafka`.
class Publisher {
 public:
  Publisher(const KafkaConfig& config, const KafkaOptions& options);
  ~Publisher() { stop_.release(); }

  bool take_over(std::optional<State>& state, const MakeSpool& make_spool);
  void start(Trainer& trainer);
  void finish();
  [[nodiscard]] Json report() const;

 private:
  using Clock = std::chrono::steady_clock;

  /// What the topic held when this learner took over.
  struct Survey {
    std::optional<std::uint64_t> version;  ///< The last published.
    std::optional<std::int64_t> state;     ///< Where the last state begins.
  };

  void claim();
  Survey survey();
  State read_published_state(std::int64_t offset, const MakeSpool& make_spool);
  void run();
  bool has_successor();
  [[nodiscard]] bool snapshot_due() const;
  bool publish(bool snapshot);
  WeightUpdate next_update(bool snapshot);

  const KafkaConfig& config_;
  KafkaOptions options_;
  std::uint64_t id_;
  Health health_{"publisher"};
  std::optional<TopicWriter> writer_;
  Trainer* trainer_ = nullptr;

  // What has been sent:
  std::optional<WeightTable> weights_;  ///< Empty when that may not have arrived.
  std::uint64_t serial_ = 0;
  std::uint64_t version_ = 0;
  std::size_t fields_ = 0;
  std::uint64_t orders_ = 0;
  std::size_t snapshot_bytes_ = 0;
  std::size_t delta_bytes_ = 0;
  Clock::time_point snapshot_time_;
  std::optional<std::int64_t> snapshot_offset_;
  std::atomic<std::uint64_t> committed_version_ = 0;

  std::atomic<bool> superseded_ = false;
  std::counting_semaphore<2> stop_{0};
  std::binary_semaphore stopped_{0};
  std::jthread thread_;
};

}  // namespace clickodds
