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

  /// False if the partition's last question is still open. One that fails gets no answer, and one
  /// that has waited long gives way to this.
  bool ask(std::int32_t partition, const Landmark& landmark);
  /// An answer, if one has come.
  std::optional<Answer> answer();

 private:
  struct Question {
    Landmark landmark;
    std::chrono::steady_clock::time_point time;
  };

  [[nodiscard]] std::optional<Finding> judge(const rd_kafka_message_t& message,
                                             const Landmark& landmark) const;
  [[nodiscard]] std::optional<Finding> explain_absence(std::int32_t partition,
                                                       const Landmark& landmark) const;

  Health& health_;
  std::string topic_;
  KafkaClient client_;
  std::map<std::int32_t, Question> asked_;
};

}  // namespace clickodds
