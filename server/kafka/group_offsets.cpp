#include "server/kafka/group_offsets.hpp"

namespace clickodds {
namespace {

rd_kafka_resp_err_t first_error_in(rd_kafka_event_t* event) {
  if (const auto error = rd_kafka_event_error(event)) return error;
  const auto* partitions = rd_kafka_event_topic_partition_list(event);
  if (partitions == nullptr) return RD_KAFKA_RESP_ERR_NO_ERROR;
  for (const auto& partition : std::span(partitions->elems, partitions->cnt)) {
    if (partition.err != RD_KAFKA_RESP_ERR_NO_ERROR) return partition.err;
  }
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

}  // namespace

/// It is a consumer's commit, because the admin call for this aborts the process in
/// librdkafka 2.0.2 when it times out while the group's coordinator is away.
void GroupOffsets::show(const Partitions& offsets) {
  if (offsets->cnt == 0 || !settle(0)) return;
  result_.reset(rd_kafka_queue_new(client_.get()));
  if (rd_kafka_commit_queue(client_.get(), offsets.get(), result_.get(), nullptr, nullptr))
    result_.reset();
}

bool GroupOffsets::settle(int milliseconds) {
  if (!result_) return true;
  const KafkaEvent event(rd_kafka_queue_poll(result_.get(), milliseconds));
  if (!event) return false;
  result_.reset();
  const auto error = first_error_in(event.get());
  if (std::exchange(last_error_, error) != error && error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    announce(Severity::warning, "the consumer group {} does not show this learner's offsets: {}",
             group_, rd_kafka_err2str(error));
  }
  return true;
}

}  // namespace clickodds
