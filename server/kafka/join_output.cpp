#include "server/kafka/join_output.hpp"

#include <algorithm>
#include <array>
#include <random>

namespace clickodds {
namespace {

KafkaClient join_producer(const KafkaConfig& config, Health& health, const std::string& group) {
  std::random_device random;
  // A worker that dies in a transaction holds up its successor and the learner for that timeout.
  // The partitioner is that of Kafka's Java client.
  return KafkaClient::producer(
      config, health, fmt::format("{}-{:08x}{:08x}", group, random(), random()),
      {{"transaction.timeout.ms", "10000"}, {"partitioner", "murmur2_random"}});
}

/// Any member's commit may meet a change in the group, and then succeeds at a later try.
bool is_of_rebalance(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION ||
         code == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS;
}

}  // namespace

JoinOutput::JoinOutput(const KafkaConfig& config, Health& health, std::string topic,
                       const std::string& group)
    : health_(health), topic_(std::move(topic)), client_(join_producer(config, health, group)) {}

void JoinOutput::open() {
  constexpr int broker_default = -1;
  constexpr int milliseconds_between_messages = 5000;
  client_.create_topic(topic_, broker_default, {});
  if (!settle(
          [&] { return rd_kafka_init_transactions(client_.get(), milliseconds_between_messages); }))
    throw MembershipLost("transactions cannot be started");
  health_.recover();
}

/// Takes a step of a transaction, again while it may be retried. False if it must be aborted.
bool JoinOutput::settle(const std::function<rd_kafka_error_t*()>& step) {
  for (;; rd_kafka_poll(client_.get(), 100)) {
    const KafkaError error(step());
    if (!error) return true;
    const char* const message = rd_kafka_error_string(error.get());
    if (!is_of_rebalance(rd_kafka_error_code(error.get()))) health_.fail(message);
    if (rd_kafka_error_txn_requires_abort(error.get()) != 0) return false;
    if (rd_kafka_error_is_retriable(error.get()) == 0) throw MembershipLost("{}", message);
  }
}

bool JoinOutput::commit(std::span<const PartitionJoin::Outbox* const> outboxes,
                        const Partitions& offsets, const GroupMetadata& generation) {
  constexpr int until_timeout = -1;
  rd_kafka_t* const producer = client_.get();
  const auto send_all = [&](const PartitionJoin::Outbox* outbox) {
    return std::ranges::all_of(outbox->entries, [&](const auto& entry) { return send(entry); });
  };
  const auto send_offsets = [&] {
    return rd_kafka_send_offsets_to_transaction(producer, offsets.get(), generation.get(),
                                                until_timeout);
  };
  if (settle([&] { return rd_kafka_begin_transaction(producer); }) &&
      std::ranges::all_of(outboxes, send_all) && settle(send_offsets) &&
      settle([&] { return rd_kafka_commit_transaction(producer, until_timeout); })) {
    rd_kafka_poll(producer, 0);  // Errors from before this success.
    health_.recover();
    return true;
  }
  if (!settle([&] { return rd_kafka_abort_transaction(producer, until_timeout); }))
    throw MembershipLost("a transaction cannot be aborted");
  return false;
}

bool JoinOutput::send(const PartitionJoin::Outbox::Entry& entry) {
  const auto bytes = [](const std::string& text) {
    return text.empty() ? nullptr : const_cast<char*>(text.data());
  };
  std::array<rd_kafka_vu_t, 4> arguments = {{
      {RD_KAFKA_VTYPE_TOPIC, {.cstr = topic_.c_str()}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_KEY, {.mem = {bytes(entry.key), entry.key.size()}}},
      {RD_KAFKA_VTYPE_VALUE, {.mem = {bytes(entry.value), entry.value.size()}}},
  }};
  // A full queue empties as records are delivered or time out, once their reports are taken.
  for (;; rd_kafka_poll(client_.get(), 10)) {
    const KafkaError error(rd_kafka_produceva(client_.get(), arguments.data(), arguments.size()));
    if (!error) return true;
    if (rd_kafka_error_code(error.get()) == RD_KAFKA_RESP_ERR__QUEUE_FULL) continue;
    health_.fail(fmt::format("topic {}: {}", topic_, rd_kafka_error_string(error.get())));
    return false;
  }
}

void JoinOutput::check_health() {
  rd_kafka_poll(client_.get(), 0);
  if (health_.failing() && client_.describe(topic_).error == RD_KAFKA_RESP_ERR_NO_ERROR)
    health_.recover();
}

}  // namespace clickodds
