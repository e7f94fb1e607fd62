#include "server/kafka/topic_writer.hpp"

namespace clickodds {

TopicWriter::TopicWriter(const KafkaConfig& config, Health& health, std::string topic)
    : health_(health),
      topic_(std::move(topic)),
      // A topic limits the size of a batch, so smaller records help only if each goes alone.
      client_(KafkaClient::producer(config, health, "clickodds-" + topic_,
                                    {{"batch.num.messages", "1"}})) {}

KafkaEvent TopicWriter::administer(
    const std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>& ask) {
  KafkaEvent result(rd_kafka_queue_poll(client_.administer(ask).get(), -1));
  rd_kafka_poll(client_.get(), 0);
  return result;
}

void TopicWriter::create_topic() {
  // The learner deletes old records itself, which frees the disk a segment at a time.
  client_.create_topic(topic_, 1,
                       {{"cleanup.policy", "delete"},
                        {"retention.ms", "-1"},
                        {"retention.bytes", "-1"},
                        {"segment.bytes", "67108864"}});
}

void TopicWriter::fence_others() {
  constexpr int milliseconds_between_messages = 5000;
  if (!settle(rd_kafka_init_transactions, milliseconds_between_messages)) {
    throw ProducerLost("transactions cannot be started");
  }
  fit_pieces();
}

/// Takes a step of a transaction, again while it may be retried. False if it must be aborted.
bool TopicWriter::settle(rd_kafka_error_t* (*step)(rd_kafka_t*, int), int milliseconds) {
  for (;; rd_kafka_poll(client_.get(), 100)) {
    const KafkaError error(step(client_.get(), milliseconds));
    if (!error) return true;
    health_.fail(rd_kafka_error_string(error.get()));
    if (rd_kafka_error_txn_requires_abort(error.get()) != 0) return false;
    if (rd_kafka_error_is_retriable(error.get()) == 0) {
      throw ProducerLost("{}", rd_kafka_error_string(error.get()));
    }
  }
}

std::optional<std::int64_t> TopicWriter::transact(const Job& write) {
  if (const KafkaError error{rd_kafka_begin_transaction(client_.get())}) {
    throw ProducerLost("{}", rd_kafka_error_string(error.get()));
  }
  first_offset_.reset();
  send_failed_ = false;
  write();
  if (!send_failed_ && settle(rd_kafka_commit_transaction)) {
    rd_kafka_poll(client_.get(), 0);  // Errors from before this success.
    health_.recover();
    return first_offset_;
  }
  if (!settle(rd_kafka_abort_transaction)) throw ProducerLost("a transaction cannot be aborted");
  create_topic();  // It may have been deleted, or been given another limit.
  fit_pieces();
  return std::nullopt;
}

/// The topic's max.message.bytes, unless the brokers do not tell.
std::optional<std::size_t> TopicWriter::ask_for_limit() {
  const std::optional<std::string> limit = client_.topic_setting(topic_, "max.message.bytes");
  rd_kafka_poll(client_.get(), 0);
  return limit ? std::optional(std::stoul(*limit)) : std::nullopt;
}

/// Trying sizes would not do: after a refused record, an abort can take until the transaction's
/// time is up.
void TopicWriter::fit_pieces() {
  constexpr std::size_t headers =
      256;  // Those of a piece and of Kafka's batch, with room to spare.
  const std::optional<std::size_t> topic_limit = ask_for_limit();
  const std::size_t limit =
      std::min(topic_limit.value_or(SIZE_MAX), std::stoul(client_.setting("message.max.bytes")));
  if (limit < 2 * headers) {
    health_.fail(
        fmt::format("the topic {} takes records of only {} bytes: raise its "
                    "max.message.bytes",
                    topic_, limit));
  }
  const std::size_t fitting = std::clamp(limit, 2 * headers, Piece::max_bytes + headers) - headers;
  piece_bytes_ = topic_limit ? fitting : std::min(fitting, piece_bytes_);
}

std::size_t TopicWriter::send(const Piece& piece,
                              const std::function<void(const ByteSink&)>& fill) {
  std::size_t bytes = 0;
  write_pieces(piece, piece_bytes_, fill, [&](std::string_view record) {
    bytes += record.size();
    produce(record);
  });
  return bytes;
}

void TopicWriter::produce(std::string_view record) {
  std::array<rd_kafka_vu_t, 5> arguments = {{
      {RD_KAFKA_VTYPE_TOPIC, {.cstr = topic_.c_str()}},
      {RD_KAFKA_VTYPE_PARTITION, {.i32 = 0}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_VALUE, {.mem = {const_cast<char*>(record.data()), record.size()}}},
      {RD_KAFKA_VTYPE_OPAQUE, {.ptr = &first_offset_}},
  }};
  while (!send_failed_) {
    const KafkaError error(rd_kafka_produceva(client_.get(), arguments.data(), arguments.size()));
    if (!error) return;
    // A full queue empties as records are delivered or time out, once their reports are taken.
    send_failed_ = rd_kafka_error_code(error.get()) != RD_KAFKA_RESP_ERR__QUEUE_FULL;
    if (send_failed_) health_.fail(rd_kafka_error_string(error.get()));
    rd_kafka_poll(client_.get(), 10);
  }
}

void TopicWriter::delete_before(std::int64_t offset) {
  const Owned<rd_kafka_DeleteRecords_t, rd_kafka_DeleteRecords_destroy> records(
      rd_kafka_DeleteRecords_new(partition_at(topic_, 0, offset).get()));
  const KafkaEvent event = administer([&](auto* options, auto* queue) {
    rd_kafka_DeleteRecords_t* list = records.get();
    rd_kafka_DeleteRecords(client_.get(), &list, 1, options, queue);
  });
  auto error = rd_kafka_event_error(event.get());
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
    const auto* result = rd_kafka_event_DeleteRecords_result(event.get());
    error = rd_kafka_DeleteRecords_result_offsets(result)->elems[0].err;
  }
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  diagnostics_("{} grows, since its old records cannot be deleted: {}", topic_,
               rd_kafka_err2str(error));
}

}  // namespace clickodds
