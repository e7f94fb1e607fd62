#include "server/kafka/event_consumer.hpp"

#include <nlohmann/json.hpp>

#include "core/base/hash.hpp"

namespace clickodds {

void EventConsumer::start(Engine& engine) {
  engine_ = &engine;
  thread_ = start_thread("kafka-events", [this] { run(); });
}

void EventConsumer::stop() {
  stopping_ = true;
  thread_ = {};
}

void EventConsumer::finish() {
  constexpr int milliseconds = 1000;
  if (!reachable_ || !group_.settle(milliseconds)) return;
  show_offsets();
  group_.settle(milliseconds);
}

void EventConsumer::run() {
  for (Clock::time_point next_look; !stopping_;) {
    if (Clock::now() >= next_look) {
      look_at_cluster();
      next_look = Clock::now() + std::chrono::seconds(2);
    } else if (const auto answer = check_.answer()) {
      take_finding(partitions_[answer->partition], answer->finding);
    } else {
      gather();
    }
    feed();
    if (engine_->joins()) pace_join_clock();
  }
}

/// Finds new partitions, and learns whether an error has passed, which librdkafka does not say.
void EventConsumer::look_at_cluster() {
  const auto [error, has_leader] = client_.describe(topic_);
  reachable_ = error == RD_KAFKA_RESP_ERR_NO_ERROR;
  if (!reachable_)
    return health_.fail(fmt::format("topic {}: {}", topic_, rd_kafka_err2str(error)));

  while (partitions_.size() < has_leader.size()) add_partition();
  const bool checks = check_.begin_round();
  std::string trouble;
  for (Partition& partition : partitions_) {
    partition.has_leader = partition.id < std::ssize(has_leader) && has_leader[partition.id];
    if (partition.has_leader && !partition.to_check) {
      start_reading(partition);
    } else if (partition.has_leader && checks) {
      check_.ask(partition.id, *partition.to_check);
      partition.to_check_next = partition.unfed.landmark;
    }
    if (trouble.empty()) trouble = trouble_of(partition);
  }
  trouble.empty() ? health_.recover() : health_.fail(trouble);
  show_offsets();
  caught_up_ = caught_up_ || std::ranges::all_of(partitions_, [this](const Partition& partition) {
                 return has_caught_up(partition);
               });
}

bool EventConsumer::has_caught_up(const Partition& partition) const {
  if (partition.stranded()) return true;
  const std::uint64_t learned = engine_->place_in(partition.unfed.partition).position;
  return partition.first_goal && learned != Origin::nowhere &&
         static_cast<std::int64_t>(learned) >= *partition.first_goal;
}

void EventConsumer::add_partition() {
  const auto id = static_cast<std::int32_t>(partitions_.size());
  const Origin saved = engine_->place_in(fmt::format("{}/{}", topic_, id));
  const std::scoped_lock lock(mutex_);
  Partition& partition = partitions_.emplace_back();
  partition.id = id;
  partition.unfed.partition = saved.name;
  partition.unfed.number = id;
  partition.unfed.landmark = partition.to_check = saved.landmark;
  partition.next = partition.next_to_read = static_cast<std::int64_t>(saved.position);
}

std::string EventConsumer::trouble_of(const Partition& partition) {
  const std::string& name = partition.unfed.partition;
  if (partition.stranded()) {
    return fmt::format(
        "{} no longer has the record that was learned at offset {}, so it is not read: the topic "
        "was cut or made anew. Move the events to a topic with a new name",
        name, partition.unfed.landmark->offset);
  }
  if (!partition.has_leader) return name + " has no leader";
  return partition.reading || partition.to_check ? "" : name + " does not answer";
}

/// Only finding the very same record ends a stranding, as when the brokers had been the wrong ones.
void EventConsumer::take_finding(Partition& partition, LandmarkCheck::Finding finding) {
  if (finding == LandmarkCheck::Finding::replaced) return strand(partition);
  if (partition.stranded()) {
    if (finding == LandmarkCheck::Finding::expired) return;
    partition.unfed.landmark->missing = false;
    partition.changed = true;
  }
  partition.to_check = partition.to_check_next;
  start_reading(partition);
}

void EventConsumer::start_reading(Partition& partition) {
  if (partition.reading || !partition.ahead.empty()) return;
  const auto range = client_.range_of(topic_, partition.id);
  if (!range) return;
  const std::int64_t next = partition.next;
  if (next > range->high) {
    partition.to_check = Landmark{.offset = next - 1};
    return strand(partition);
  }
  if (next >= 0 && next < range->low) {
    lost_records_ += range->low - next;
    announce(Severity::error,
             "Kafka deleted offsets {} to {} of {} before they were learned: they are lost. "
             "Lengthen the topic's retention",
             next, range->low - 1, partition.unfed.partition);
  }
  partition.next = partition.next_to_read = std::max(next, range->low);
  partition.goal = range->high;
  if (!partition.first_goal) partition.first_goal = range->high;
  partition.reading = partition.changed = true;
  client_.assign(topic_, partition.id, partition.next);
  last_start_ = Clock::now();
}

void EventConsumer::stop_reading(Partition& partition) {
  if (std::exchange(partition.reading, false)) client_.unassign(topic_, partition.id);
}

/// The landmark that failed is saved, so a restart finds the partition stranded too.
void EventConsumer::strand(Partition& partition) {
  if (partition.stranded()) return;
  stop_reading(partition);
  for (const Turn& turn : std::exchange(partition.ahead, {})) bytes_ahead_ -= turn.bytes();
  partition.next_to_read = partition.next;
  partition.unfed.landmark = partition.to_check;
  partition.unfed.landmark->missing = partition.changed = true;
  health_.fail(trouble_of(partition));
}

/// The first fetches come one after another, and the first to come must not run alone.
bool EventConsumer::awaits_a_partition() const {
  constexpr std::chrono::seconds patience{2};
  const auto is_due = [](const Partition& partition) {
    return partition.reading && partition.ahead.empty() && partition.next_to_read < partition.goal;
  };
  return bytes_ahead_ < most_bytes_ahead && Clock::now() < last_start_ + patience &&
         std::ranges::any_of(partitions_, is_due);
}

/// Waits a little for a first message, and then takes what has come.
void EventConsumer::gather() {
  constexpr std::size_t most_messages = 1 << 20;
  for (std::size_t count = 0; count < most_messages && bytes_ahead_ < most_bytes_ahead; ++count) {
    const bool is_idle = count == 0 && (bytes_ahead_ == 0 || awaits_a_partition());
    const KafkaMessage message = client_.poll(is_idle ? 50 : 0);
    if (!message) return;
    const bool known = message->partition >= 0 && message->partition < std::ssize(partitions_);
    Partition* const partition = known ? &partitions_[message->partition] : nullptr;
    if (known && message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      if (partition->reading && message->offset >= partition->next_to_read)
        keep(*partition, message);
    } else if (known && message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      // It may lie past the last record, after the marker of a transaction.
      if (partition->reading)
        partition->next_to_read = std::max(partition->next_to_read, message->offset);
    } else {
      if (known && message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) stop_reading(*partition);
      health_.fail(rd_kafka_message_errstr(message.get()));
    }
  }
}

void EventConsumer::keep(Partition& partition, const KafkaMessage& message) {
  constexpr std::size_t bytes_of_a_round = 1 << 20;
  constexpr std::size_t shortest_turn = 32 << 10;
  const std::size_t full = std::max(bytes_of_a_round / partitions_.size(), shortest_turn);
  std::deque<Turn>& ahead = partition.ahead;
  if (ahead.empty() || ahead.back().bytes() >= full) ahead.emplace_back();
  Turn& turn = ahead.back();
  turn.text += value_of(*message);
  turn.records.push_back({static_cast<std::uint64_t>(message->offset), message->len});
  turn.last_time = rd_kafka_message_timestamp(message.get(), nullptr);
  bytes_ahead_ += message->len + sizeof turn.records[0];
  partition.next_to_read = message->offset + 1;
}

void EventConsumer::feed() {
  std::vector<Records*> changed;
  const bool waits = awaits_a_partition();
  for (Partition& partition : partitions_) {
    if (!waits && !partition.ahead.empty()) take_turn(partition);
    const std::int64_t next = partition.ahead.empty()
                                  ? partition.next_to_read
                                  : static_cast<std::int64_t>(partition.ahead[0].records[0].offset);
    const std::int64_t passed = next - partition.next.exchange(next);
    read_records_ += passed;
    if (!std::exchange(partition.changed, false) && passed == 0) continue;
    partition.unfed.next = next < 0 ? Origin::nowhere : static_cast<std::uint64_t>(next);
    changed.push_back(&partition.unfed);
  }
  if (!changed.empty()) engine_->submit(changed);
}

void EventConsumer::take_turn(Partition& partition) {
  Turn& turn = partition.ahead.front();
  Records& unfed = partition.unfed;
  bytes_ahead_ -= turn.bytes();
  const auto [offset, size] = turn.records.back();
  unfed.landmark = {static_cast<std::int64_t>(offset), turn.last_time,
                    hash_text(std::string_view(turn.text).substr(turn.text.size() - size))};
  if (!partition.to_check) partition.to_check = unfed.landmark;
  unfed.text = std::move(turn.text);
  unfed.records = std::move(turn.records);
  partition.ahead.pop_front();
}

/// Join windows stand still while a partition may hold clicks that could be read. A fetch tells
/// only of the end with open transactions, which may never be reached, so a new goal is asked for.
void EventConsumer::pace_join_clock() {
  engine_->set_behind(this, !reachable_);
  const Partitions ends(rd_kafka_topic_partition_list_new(0));
  for (Partition& partition : partitions_) {
    const bool abreast =
        partition.reading && partition.has_leader && partition.next >= partition.goal;
    engine_->set_behind(&partition, !abreast && !partition.stranded());
    if (!abreast || client_.known_end(topic_, partition.id) <= partition.next) continue;
    rd_kafka_topic_partition_list_add(ends.get(), topic_.c_str(), partition.id)->offset =
        RD_KAFKA_OFFSET_END;
  }
  if (ends->cnt == 0 || !reachable_ || Clock::now() < next_goals_) return;
  reachable_ = client_.find_offsets(ends);
  if (!reachable_) return;
  for (const auto& end : std::span(ends->elems, ends->cnt))
    partitions_[end.partition].goal = end.offset;
  next_goals_ = Clock::now() + std::chrono::milliseconds(100);  // A tick of the join clock.
}

void EventConsumer::show_offsets() {
  const Partitions offsets(rd_kafka_topic_partition_list_new(0));
  for (const Partition& partition : partitions_) {
    const std::uint64_t saved = engine_->place_in(partition.unfed.partition).position;
    if (saved == Origin::nowhere) continue;
    rd_kafka_topic_partition_list_add(offsets.get(), topic_.c_str(), partition.id)->offset =
        static_cast<std::int64_t>(saved);
  }
  group_.show(offsets);
}

Json EventConsumer::report() const {
  Json json = health_.report();
  json["read_records"] = read_records_.load();
  json["lost_records"] = lost_records_.load();
  json["partitions"] = Json::object();
  const std::scoped_lock lock(mutex_);
  for (const Partition& partition : partitions_) {
    const std::int64_t next = partition.next;
    if (next < 0) continue;
    const std::int64_t end = client_.known_end(topic_, partition.id);
    json["partitions"][std::to_string(partition.id)] = {
        {"offset", next}, {"lag", end < 0 ? Json() : Json(std::max<std::int64_t>(end - next, 0))}};
  }
  return json;
}

}  // namespace clickodds
