#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "proto/formats/model_topic.hpp"
#include "server/kafka/client.hpp"

namespace clickodds {

/// The producer is of no more use, most likely because Kafka has given its place to another.
class ProducerLost : public Failure {
 public:
  using Failure::Failure;
};

/// Writes a model topic in transactions. All learners of a topic share one transactional id, so the
/// broker takes writes from the newest alone. One thread at a time.
class TopicWriter {
 public:
  TopicWriter(const KafkaConfig& config, Health& health, std::string topic);

  /// Makes the topic if there is none. It keeps trying until there is one.
  void create_topic();
  /// Waits likewise. Throws ProducerLost.
  void fence_others();

  /// Commits what `write` sends, and returns its first offset, or nothing if it had to be aborted.
  /// After an abort it mends what it can, so the next one may succeed. Throws ProducerLost.
  std::optional<std::int64_t> transact(const Job& write);
  /// Returns the document's size.
  std::size_t send(const Piece& piece, const std::function<void(const ByteSink&)>& fill);

  void delete_before(std::int64_t offset);

 private:
  std::optional<std::size_t> ask_for_limit();
  void fit_pieces();
  void produce(std::string_view record);
  bool settle(rd_kafka_error_t* (*step)(rd_kafka_t*, int), int milliseconds = -1);
  KafkaEvent administer(
      const std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>& ask);

  Health& health_;
  std::string topic_;
  std::optional<std::int64_t> first_offset_;  ///< Of the transaction in hand.
  KafkaClient client_;
  std::size_t piece_bytes_ = Piece::max_bytes;
  bool send_failed_ = false;
  ThrottledDiagnostics diagnostics_;
};

}  // namespace clickodds
