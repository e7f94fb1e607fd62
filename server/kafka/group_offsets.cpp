#include "server/kafka/group_offsets.hpp"

namespace clickodds {
namespace {

rd_kafka_resp_err_t first_error_in(rd_kafka_event_t* event) {
  if (const auto error = rd_kafka_event_error(event)) return error;
  std::size_t count = 0;
  const rd_kafka_group_result_t* group = *rd_kafka_AlterConsumerGroupOffsets_result_groups(
      rd_kafka_event_AlterConsumerGroupOffsets_result(event), &count);
  if (const auto* error = rd_kafka_group_result_error(group)) return rd_kafka_error_code(error);
  const auto* partitions = rd_kafka_group_result_partitions(group);
  for (const auto& partition : std::span(partitions->elems, partitions->cnt)) {
    if (partition.err != RD_KAFKA_RESP_ERR_NO_ERROR) return partition.err;
  }
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

}  // namespace

/// A consumer's own commit would make it wait for absent brokers when it closes.
void GroupOffsets::show(const Partitions& offsets) {
  if (offsets->cnt == 0 || !settle(0)) return;
  const Owned<rd_kafka_AlterConsumerGroupOffsets_t, rd_kafka_AlterConsumerGroupOffsets_destroy>
      change(rd_kafka_AlterConsumerGroupOffsets_new(group_.c_str(), offsets.get()));
  result_ = client_.administer([&](auto* options, auto* queue) {
    rd_kafka_AlterConsumerGroupOffsets_t* list = change.get();
    rd_kafka_AlterConsumerGroupOffsets(client_.get(), &list, 1, options, queue);
  });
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
