#include "server/kafka/topic_reader.hpp"

namespace clickodds {

TopicReader::TopicReader(const KafkaConfig& config, Health& health, std::string topic,
                         std::int64_t from)
    : health_(health),
      topic_(std::move(topic)),
      client_(KafkaClient::consumer(config, health, "earliest")) {
  client_.assign(topic_, 0, from);
}

std::optional<Piece> TopicReader::next() {
  message_ = client_.poll(100);
  if (!message_) return std::nullopt;
  if (message_->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    caught_up_ = true;
    return std::nullopt;
  }
  if (message_->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    health_.fail(fmt::format("topic {}: {}", topic_, rd_kafka_message_errstr(message_.get())));
    return std::nullopt;
  }
  // The end of a busy topic is never reported. Its last offset is a transaction's marker.
  offset_ = message_->offset;
  if (!goal_) goal_ = client_.known_end(topic_, 0) - 2;
  caught_up_ |= offset_ >= *goal_;
  try {
    return read_piece(value_of(*message_));
  } catch (const Damage& damage) {
    throw Damage("offset {} of {} is no part of a model: {}", offset_, topic_, damage.what());
  }
}

}  // namespace clickodds
