#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <semaphore>

#include "proto/formats/model_file.hpp"
#include "server/kafka/topic_writer.hpp"

namespace clickodds {

/// Keeps a learner's model in a topic: deltas for replicas, and now and then a snapshot, which also
/// holds all that another learner needs in order to take over. Its members are those of `Kafka`.
class Publisher {
 public:
  Publisher(const KafkaConfig& config, const KafkaOptions& options);
  ~Publisher() { stop_.release(); }

  bool take_over(const Start& start);
  void start(Engine& engine);
  void finish();
  [[nodiscard]] Json report() const;

 private:
  using Clock = std::chrono::steady_clock;

  /// What the topic holds.
  struct Survey {
    std::optional<std::uint64_t> version;  ///< The last published.
    std::optional<std::int64_t> state;     ///< Where the last state begins.
    std::optional<std::int64_t> snapshot;
    std::optional<std::uint64_t> publisher;  ///< Of the last record.

    /// What a learner published is on its disk, so a disk that is behind has had a successor.
    [[nodiscard]] bool is_newer_than(const std::optional<State>& own) const {
      return version && (!own || own->model.head.version < *version);
    }
  };

  Survey claim();
  Survey survey(bool up_to_claim);
  State read_published_state(const Survey& found, const MakeSpool& make_spool);
  void run();
  bool try_to_publish(bool snapshot);
  bool regain_topic();
  [[nodiscard]] bool snapshot_due() const;
  bool publish(bool snapshot);

  const KafkaConfig& config_;
  KafkaOptions options_;
  std::uint64_t id_;
  Health health_{"publisher"};
  std::optional<TopicWriter> writer_;
  Engine* engine_ = nullptr;

  // What has been sent:
  bool in_step_ = false;  ///< False when the last update may not have arrived.
  std::uint64_t serial_ = 0;
  std::uint64_t version_ = 0;
  std::uint64_t orders_ = 0;
  std::size_t snapshot_bytes_ = 0;
  std::size_t delta_bytes_ = 0;
  Clock::time_point snapshot_time_;
  std::optional<std::int64_t> snapshot_offset_;
  std::int64_t last_offset_ = -1;  ///< Where the last update began.
  std::atomic<std::uint64_t> committed_version_ = 0;

  std::atomic<bool> superseded_ = false;
  std::counting_semaphore<2> stop_{0};
  std::binary_semaphore stopped_{0};
  std::jthread thread_;
};

}  // namespace clickodds
