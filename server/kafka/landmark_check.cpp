#include "server/kafka/landmark_check.hpp"

#include <utility>

#include "core/base/hash.hpp"

namespace clickodds {

LandmarkCheck::LandmarkCheck(const KafkaConfig& config, Health& health, std::string topic)
    : health_(health),
      topic_(std::move(topic)),
      // It wants one record of each partition, so it fetches as little as it can.
      client_(KafkaClient::consumer(
          config, health, "error",
          {{"queued.min.messages", "1"}, {"max.partition.fetch.bytes", "65536"}})) {}

bool LandmarkCheck::begin_round() {
  constexpr std::chrono::seconds patience{10};
  const auto now = std::chrono::steady_clock::now();
  if (!asked_.empty() && now - last_progress_ < patience) return false;
  for (const auto& [partition, landmark] : std::exchange(asked_, {}))
    client_.unassign(topic_, partition);
  last_progress_ = now;
  return true;
}

void LandmarkCheck::ask(std::int32_t partition, const Landmark& landmark) {
  asked_[partition] = landmark;
  client_.assign(topic_, partition, landmark.offset);
}

std::optional<LandmarkCheck::Answer> LandmarkCheck::answer() {
  while (const KafkaMessage message = client_.poll(0)) {
    const auto question = asked_.extract(message->partition);
    if (!question) continue;
    client_.unassign(topic_, message->partition);
    last_progress_ = std::chrono::steady_clock::now();
    const std::optional<Finding> finding = judge(*message, question.mapped());
    if (finding) return Answer{message->partition, *finding};
  }
  return std::nullopt;
}

std::optional<LandmarkCheck::Finding> LandmarkCheck::judge(const rd_kafka_message_t& message,
                                                           const Landmark& landmark) const {
  if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR && message.offset == landmark.offset) {
    const bool same = rd_kafka_message_timestamp(&message, nullptr) == landmark.time &&
                      hash_text(value_of(message)) == landmark.hash;
    return same ? Finding::same : Finding::replaced;
  }
  if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR ||
      message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF ||
      message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
    return explain_absence(message.partition, landmark);
  }
  health_.fail(rd_kafka_message_errstr(&message));
  return std::nullopt;
}

std::optional<LandmarkCheck::Finding> LandmarkCheck::explain_absence(
    std::int32_t partition, const Landmark& landmark) const {
  const auto range = client_.range_of(topic_, partition);
  if (!range) return std::nullopt;
  if (landmark.offset >= range->high) return Finding::replaced;
  if (landmark.offset < range->low) return Finding::expired;

  // Compaction leaves such a gap, but so does a transaction's marker in a new topic. Producers set
  // timestamps, so those decide only for a topic that is not known to be compacted: in a new one,
  // the very first record is younger than the landmark.
  const std::string policy = client_.topic_setting(topic_, "cleanup.policy").value_or("");
  if (policy.find("compact") != policy.npos) return Finding::expired;
  const Partitions younger = partition_at(topic_, partition, landmark.time + 1);
  if (!client_.find_offsets(younger)) return std::nullopt;
  return younger->elems[0].offset == range->low ? Finding::replaced : Finding::expired;
}

}  // namespace clickodds
