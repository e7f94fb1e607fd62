#include "server/kafka/event_consumer.hpp"

#include <nlohmann/json.hpp>

namespace clickodds {
namespace {

constexpr int query_milliseconds = 1000;

}  // namespace

void EventConsumer::start(Engine& engine) {
  engine_ = &engine;
  thread_ = start_thread("kafka-events", [this] { run(); });
}

void EventConsumer::stop() {
  stopping_ = true;
  thread_ = {};
}

void EventConsumer::run() {
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point next_look; !stopping_;) {
    feed();
    if (Clock::now() >= next_look) {
      look_at_cluster();
      next_look = Clock::now() + std::chrono::seconds(2);
    } else {
      gather();
    }
  }
}

/// Finds new partitions, and learns whether an error has passed, which librdkafka does not say.
void EventConsumer::look_at_cluster() {
  reachable_ = false;
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic(
      rd_kafka_topic_new(client_.get(), topic_.c_str(), nullptr));
  if (!topic) throw Failure("{} is no name for a topic", topic_);
  const rd_kafka_metadata_t* answer = nullptr;
  auto error = rd_kafka_metadata(client_.get(), 0, topic.get(), &answer, query_milliseconds);
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) error = metadata->topics[0].err;
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    return health_.fail(fmt::format("topic {}: {}", topic_, rd_kafka_err2str(error)));
  }

  const std::span found(metadata->topics[0].partitions, metadata->topics[0].partition_cnt);
  while (partitions_.size() < found.size()) {
    if (!add_partition())
      return health_.fail(fmt::format("a partition of {} does not answer", topic_));
  }
  for (std::int32_t id = 0; id < std::ssize(partitions_); ++id) {
    if (partitions_[id].out_of_range && !partitions_[id].stranded) find_way_back(id);
  }
  const bool leaderless = std::ranges::any_of(found, [](const auto& p) { return p.leader < 0; });
  if (leaderless) return health_.fail(fmt::format("a partition of {} has no leader", topic_));
  reachable_ = true;
  if (std::ranges::none_of(partitions_, &Partition::out_of_range)) health_.recover();
}

/// A partition's first offset and its end, if the broker answers.
std::optional<std::pair<std::int64_t, std::int64_t>> EventConsumer::range_of(
    std::int32_t id) const {
  std::pair<std::int64_t, std::int64_t> range;
  const auto error = rd_kafka_query_watermark_offsets(
      client_.get(), topic_.c_str(), id, &range.first, &range.second, query_milliseconds);
  return error == RD_KAFKA_RESP_ERR_NO_ERROR ? std::optional(range) : std::nullopt;
}

bool EventConsumer::add_partition() {
  const auto id = static_cast<std::int32_t>(partitions_.size());
  const std::string name = fmt::format("{}/{}", topic_, id);
  const auto range = range_of(id);
  if (!range) return false;

  const std::scoped_lock lock(mutex_);
  Partition& partition = partitions_.emplace_back(Records{.partition = name});
  partition.goal = range->second;
  partition.next = static_cast<std::int64_t>(engine_->offset_of(name).value_or(range->first));
  client_.assign(topic_, id, partition.next);
  return true;
}

void EventConsumer::find_way_back(std::int32_t id) {
  Partition& partition = partitions_[id];
  const std::string& name = partition.unfed.partition;
  const std::int64_t next = partition.next;
  const auto range = range_of(id);
  if (!range) return;
  const auto [low, high] = *range;
  if (next > high) {
    partition.stranded = true;
    return health_.fail(fmt::format(
        "{} ends at offset {}, but was learned up to {}, so it is not read: the topic was cut or "
        "made anew. Move the events to a topic with a new name",
        name, high, next));
  }
  if (next < low) {
    lost_records_ += low - next;
    announce(Severity::error,
             "Kafka deleted offsets {} to {} of {} before they were learned: they are lost. "
             "Lengthen the topic's retention",
             next, low - 1, name);
  }
  partition.next = std::max(next, low);
  partition.out_of_range = false;
  partition.changed = true;
  client_.unassign(topic_, id);
  client_.assign(topic_, id, partition.next);
}

/// Waits a little for a first message, and then takes what has come.
void EventConsumer::gather() {
  constexpr std::size_t enough_bytes = 1 << 20;
  constexpr std::size_t bytes_a_message = 32;
  std::size_t bytes = 0;
  while (bytes < enough_bytes) {
    const KafkaMessage message = client_.poll(bytes == 0 ? 50 : 0);
    if (!message) return;
    bytes += bytes_a_message + message->len;
    const bool known = message->partition >= 0 && message->partition < std::ssize(partitions_);
    Partition* const partition = known ? &partitions_[message->partition] : nullptr;
    if (known && message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      if (message->offset < partition->next) continue;
      partition->unfed.text.append(static_cast<const char*>(message->payload), message->len);
      partition->unfed.records.push_back({static_cast<std::uint64_t>(message->offset), message->len});
      partition->next = message->offset + 1;
      partition->changed = true;
    } else if (known && message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      // It may lie past the last record, after the marker of a transaction.
      partition->changed |= message->offset > partition->next;
      partition->next = partition->goal = std::max<std::int64_t>(partition->next, message->offset);
    } else {
      if (known && message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET)
        partition->out_of_range = true;
      health_.fail(rd_kafka_message_errstr(message.get()));
    }
  }
}

void EventConsumer::feed() {
  std::vector<Records*> changed;
  for (Partition& partition : partitions_) {
    partition.unfed.next = partition.next;
    if (std::exchange(partition.changed, false)) changed.push_back(&partition.unfed);
  }
  engine_->submit(changed);
  engine_->set_behind(this, !reachable_);
  for (std::int32_t id = 0; Partition & partition : partitions_) {
    const std::int64_t end = client_.known_end(topic_, id++);
    const bool behind = partition.next < partition.goal && !partition.stranded;
    engine_->set_behind(&partition, behind);
    if (end >= 0 && !behind) partition.goal = end;
  }
}

Json EventConsumer::report() const {
  Json json = health_.report();
  json["lost_records"] = lost_records_.load();
  json["partitions"] = Json::object();
  const std::scoped_lock lock(mutex_);
  for (std::int32_t id = 0; id < std::ssize(partitions_); ++id) {
    const std::int64_t next = partitions_[id].next;
    const std::int64_t end = client_.known_end(topic_, id);
    json["partitions"][std::to_string(id)] = {
        {"offset", next}, {"lag", end < 0 ? Json() : Json(std::max<std::int64_t>(end - next, 0))}};
  }
  return json;
}

}  // namespace clickodds
