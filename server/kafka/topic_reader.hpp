#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "proto/formats/model_topic.hpp"
#include "server/kafka/client.hpp"

namespace clickodds {

/// Reads the committed records of a model topic. If they are deleted from under it, it goes on from
/// the oldest that is left. For one thread.
class TopicReader {
 public:
  TopicReader(const KafkaConfig& config, Health& health, std::string topic,
              std::int64_t from = RD_KAFKA_OFFSET_BEGINNING);

  /// The next piece, if one comes soon. It expires at the next call. Throws Damage.
  std::optional<Piece> next();

  /// Of the last piece.
  [[nodiscard]] std::int64_t offset() const { return offset_; }
  /// Whether it has read all that the topic held when it began.
  [[nodiscard]] bool caught_up() const { return caught_up_; }

 private:
  Health& health_;
  std::string topic_;
  KafkaClient client_;
  KafkaMessage message_;
  std::int64_t offset_ = -1;
  std::optional<std::int64_t> goal_;
  bool caught_up_ = false;
};

}  // namespace clickodds
