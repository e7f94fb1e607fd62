#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/learning/batch.hpp"
#include "server/kafka/client.hpp"

namespace clickodds {

/// Finds out whether a partition is still the one that was read, by fetching a known record again.
/// Offsets alone cannot tell, since a topic that is made anew uses the same ones, and librdkafka
/// 2.0 does not show a topic's id. For one thread.
class LandmarkCheck {
 public:
  enum class Finding : std::uint8_t {
    same,
    replaced,  ///< The partition was cut, or made anew.
    expired,   ///< Retention or compaction has taken the record, so there is no telling.
  };
  struct Answer {
    std::int32_t partition;
    Finding finding;
  };

  LandmarkCheck(const KafkaConfig& config, Health& health, std::string topic);

  /// False while the last round's questions are still being answered. A fetch has room for only
  /// some partitions, so those that were asked again at once would keep the others from ever having
  /// a turn. Questions that have long had no answer are dropped.
  bool begin_round();
  /// Call at most once for each partition in a round. A question that fails gets no answer.
  void ask(std::int32_t partition, const Landmark& landmark);
  /// An answer, if one has come.
  std::optional<Answer> answer();

 private:
  [[nodiscard]] std::optional<Finding> judge(const rd_kafka_message_t& message,
                                             const Landmark& landmark) const;
  [[nodiscard]] std::optional<Finding> explain_absence(std::int32_t partition,
                                                       const Landmark& landmark) const;

  Health& health_;
  std::string topic_;
  KafkaClient client_;
  std::map<std::int32_t, Landmark> asked_;
  std::chrono::steady_clock::time_point last_progress_;
};

}  // namespace clickodds
