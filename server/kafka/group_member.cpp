#include "server/kafka/group_member.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "proto/formats/join_progress.hpp"

namespace clickodds {
namespace {

/// For which a member waits for the group, before it starts afresh.
constexpr std::chrono::seconds group_patience{30};
constexpr std::chrono::milliseconds group_retry_pause{100};

std::span<rd_kafka_topic_partition_t> entries_of(const rd_kafka_topic_partition_list_t& list) {
  return {list.elems, static_cast<std::size_t>(list.cnt)};
}

/// It most likely follows this one in memory, where another thread has put it, and is as long.
void prefetch_next_record(const rd_kafka_message_t& message) {
  constexpr std::size_t line = 64;
  const auto end = reinterpret_cast<std::uintptr_t>(message.payload) + message.len;
  for (std::size_t at = line; at < std::min(message.len + 2 * line, 16 * line); at += line)
    __builtin_prefetch(reinterpret_cast<const void*>(end + at));  // NOLINT(*-no-int-to-ptr)
}

std::string partition_numbers(const rd_kafka_topic_partition_list_t& list) {
  std::vector<std::int32_t> ids;
  for (const auto& entry : entries_of(list)) ids.push_back(entry.partition);
  return fmt::format("{}", fmt::join(ids, ", "));
}

}  // namespace

GroupMember::GroupMember(const KafkaConfig& config, Workbench& bench, Records& records)
    : bench_(bench),
      records_(records),
      topic_(bench.settings.from),
      on_rebalance_(
          [this](auto* client, bool gained, auto* list) { rebalance(client, gained, *list); }),
      consumer_(KafkaClient::member(config, records.input,
                                    fmt::format("clickodds-join-{}-{}", topic_, bench.settings.to),
                                    on_rebalance_)),
      output_(config, records.output, bench.settings.to, consumer_.setting("group.id")) {}

GroupMember::~GroupMember() {
  leaving_ = true;
  rd_kafka_consumer_close(consumer_.get());
}

void GroupMember::enter() {
  output_.open();
  const Partitions topics = partition_at(topic_, RD_KAFKA_PARTITION_UA, RD_KAFKA_OFFSET_INVALID);
  if (const auto error = rd_kafka_subscribe(consumer_.get(), topics.get()))
    throw Failure("Kafka: cannot subscribe to {}: {}", topic_, rd_kafka_err2str(error));
}

void GroupMember::work() {
  constexpr int messages_between_clocks = 256;
  const auto deadline = Clock::now() + std::chrono::milliseconds(500);
  for (bool was_busy = true; Clock::now() < deadline;) {
    int count = 0;
    for (; count < messages_between_clocks; ++count) {
      const KafkaMessage message = consumer_.poll(count > 0 ? 0 : was_busy ? 2 : 50);
      if (failure_) std::rethrow_exception(failure_);
      if (!message) break;
      take(*message);
    }
    if (std::exchange(was_busy, count > 0) && count == 0) wake_fetchers();
  }
  look_at_cluster();
  commit();
}

/// Once its queue has been full, librdkafka fetches nothing for a second, unless it has other
/// business with that broker. With this, a short queue will do, which also stays in the caches.
void GroupMember::wake_fetchers() {
  const Partitions behind(rd_kafka_topic_partition_list_new(0));
  for (const auto& [id, partition] : partitions_) {
    if (partition.has_leader && consumer_.known_end(topic_, id) > partition.join.joiner().next())
      rd_kafka_topic_partition_list_add(behind.get(), topic_.c_str(), id)->offset =
          RD_KAFKA_OFFSET_END;
  }
  if (behind->cnt > 0) std::ignore = consumer_.find_offsets(behind);
}

void GroupMember::rebalance(rd_kafka_t* client, bool gained,
                            rd_kafka_topic_partition_list_t& list) noexcept {
  try {
    if (gained && !leaving_) take_over(list);
    if (!gained && list.cnt > 0) {
      for (const auto& entry : entries_of(list)) partitions_.erase(entry.partition);
      announce(Severity::info, "gave up the partitions {} of {}", partition_numbers(list), topic_);
    }
    assigned_ = gained || rd_kafka_assignment_lost(client) == 0;
  } catch (...) {
    failure_ = std::current_exception();
  }
  const KafkaError error(gained ? rd_kafka_incremental_assign(client, &list)
                                : rd_kafka_incremental_unassign(client, &list));
  if (error && !failure_) {
    failure_ = std::make_exception_ptr(MembershipLost("{}", rd_kafka_error_string(error.get())));
  }
}

/// Sets each entry's offset to where reading must begin.
void GroupMember::take_over(rd_kafka_topic_partition_list_t& list) {
  if (list.cnt == 0) return;
  const auto deadline = Clock::now() + group_patience;
  std::optional<std::map<std::int32_t, Commit>> commits;
  while (!(commits = ask_for_commits(list))) {
    if (Clock::now() > deadline) throw MembershipLost("the group's offsets cannot be read");
    std::this_thread::sleep_for(group_retry_pause);
  }
  for (auto& entry : entries_of(list)) {
    const Commit& last = commits->at(entry.partition);
    const std::string name = fmt::format("{}/{}", topic_, entry.partition);
    JoinProgress from;
    try {
      if (last.offset >= 0) from = read_join_progress(last.offset, last.metadata);
    } catch (const Failure& failure) {
      throw Failure("cannot go on from the offset of {} in the group {}: {}", name,
                    consumer_.setting("group.id"), failure.what());
    }
    partitions_.erase(entry.partition);
    Partition& partition =
        partitions_.try_emplace(entry.partition, name, from, bench_, [this] { commit(); })
            .first->second;
    partition.committed = last;
    if (last.offset >= 0) partition.needed_from = from.oldest.offset;
    entry.offset = last.offset >= 0 ? from.replay_from : RD_KAFKA_OFFSET_BEGINNING;
  }
  announce(Severity::info, "took the partitions {} of {}", partition_numbers(list), topic_);
}

/// There is no answer while a transaction that has offsets for one of them is open.
std::optional<std::map<std::int32_t, GroupMember::Commit>> GroupMember::ask_for_commits(
    const rd_kafka_topic_partition_list_t& list) {
  constexpr int milliseconds = 2000;
  const Partitions answers(rd_kafka_topic_partition_list_copy(&list));
  auto error = rd_kafka_committed(consumer_.get(), answers.get(), milliseconds);
  std::map<std::int32_t, Commit> commits;
  for (const auto& entry : entries_of(*answers)) {
    if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR) error = entry.err;
    const std::string_view metadata(static_cast<const char*>(entry.metadata), entry.metadata_size);
    commits[entry.partition] = {entry.offset, std::string(metadata)};
  }
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return commits;
  if (error != RD_KAFKA_RESP_ERR_UNSTABLE_OFFSET_COMMIT)
    records_.input.fail(fmt::format("the group's offsets: {}", rd_kafka_err2str(error)));
  return std::nullopt;
}

void GroupMember::take(const rd_kafka_message_t& message) {
  const bool is_end = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
  if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end)
    return records_.input.fail(rd_kafka_message_errstr(&message));
  const auto found = partitions_.find(message.partition);
  if (found == partitions_.end()) return;
  Partition& partition = found->second;
  if (message.offset != partition.join.joiner().next())
    notice_gap(message.partition, partition, message.offset);
  if (is_end) return;

  ++records_.read;
  prefetch_next_record(message);
  const std::int64_t milliseconds = rd_kafka_message_timestamp(&message, nullptr);
  partition.join.take({message.offset,
                       milliseconds < 0 ? unix_time() : static_cast<double>(milliseconds) / 1000,
                       {static_cast<const char*>(message.key), message.key_len},
                       value_of(message)});
  if (!partition.needed_from) partition.needed_from = message.offset;
}

/// Most gaps are the markers of transactions, or records of aborted ones.
void GroupMember::notice_gap(std::int32_t id, Partition& partition, std::int64_t offset) {
  const std::int64_t next = partition.join.joiner().next();
  if (offset < next) {
    throw MembershipLost(
        "{} no longer has offset {}: it was cut or made anew. If this goes on, stop the workers "
        "and reset the offsets of the group {}",
        partition.join.name(), next, consumer_.setting("group.id"));
  }
  std::int64_t low = RD_KAFKA_OFFSET_INVALID;
  std::int64_t high = RD_KAFKA_OFFSET_INVALID;
  rd_kafka_get_watermark_offsets(consumer_.get(), topic_.c_str(), id, &low, &high);
  const std::int64_t first_lost = std::max(next, partition.needed_from.value_or(offset));
  if (const std::int64_t kept_from = std::min(low, offset); kept_from > first_lost) {
    records_.lost += kept_from - first_lost;
    announce(Severity::error,
             "Kafka deleted offsets {} to {} of {} before they were joined: they are lost. "
             "Lengthen the topic's retention",
             first_lost, kept_from - 1, partition.join.name());
  }
  records_.read += offset - next;
  partition.join.pass_to(offset);
}

/// A partition has been silent only if its leader says so, and all that it had has been read.
void GroupMember::look_at_cluster() {
  constexpr double longest_step = 2;  // After a longer pause, the brokers may have been away.
  const auto now = Clock::now();
  const double seconds =
      std::chrono::duration<double>(now - std::exchange(last_look_, now)).count();
  output_.check_health();
  const auto [error, has_leader] = consumer_.describe(topic_);
  std::string trouble;
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
    trouble = fmt::format("topic {}: {}", topic_, rd_kafka_err2str(error));

  const Partitions ends(rd_kafka_topic_partition_list_new(0));
  for (auto& [id, partition] : partitions_) {
    if (partition.join.joiner().next() >= partition.end && partition.unread_seconds > 0)
      partition.join.note_silence(std::exchange(partition.unread_seconds, 0));
    partition.has_leader = id < std::ssize(has_leader) && has_leader[id];
    if (partition.has_leader) {
      rd_kafka_topic_partition_list_add(ends.get(), topic_.c_str(), id)->offset =
          RD_KAFKA_OFFSET_END;
    } else if (trouble.empty()) {
      trouble = partition.join.name() + " has no leader";
    }
  }
  // An open transaction may hold clicks. Its records count in this end, but not in the answer.
  std::map<std::int32_t, std::int64_t> fetched_ends;
  for (const auto& entry : entries_of(*ends))
    fetched_ends[entry.partition] = consumer_.known_end(topic_, entry.partition);
  const bool answered = ends->cnt > 0 && consumer_.find_offsets(ends);

  for (auto& [id, partition] : partitions_) {
    const auto* const end = rd_kafka_topic_partition_list_find(ends.get(), topic_.c_str(), id);
    if (!answered || end == nullptr) {
      partition.unread_seconds = 0;
      partition.join.doubt_silence();
      continue;
    }
    partition.end = std::max(end->offset, fetched_ends[id]);
    partition.unread_seconds += std::min(seconds, longest_step);
    if (partition.end < partition.committed.offset) {
      trouble = fmt::format(
          "{} ends before its committed offset {}: it was cut. Stop the workers, and reset the "
          "group's offsets",
          partition.join.name(), partition.committed.offset);
    }
  }
  trouble.empty() ? records_.input.recover() : records_.input.fail(trouble);
}

void GroupMember::commit() {
  for (const auto deadline = Clock::now() + group_patience; !try_to_commit();) {
    if (Clock::now() > deadline) throw MembershipLost("nothing can be committed");
    std::this_thread::sleep_for(group_retry_pause);
  }
}

bool GroupMember::try_to_commit() {
  const Partitions offsets(rd_kafka_topic_partition_list_new(0));
  std::map<std::int32_t, Commit> wanted;
  std::vector<const PartitionJoin::Outbox*> outboxes;
  for (auto& [id, partition] : partitions_) {
    if (partition.join.joiner().replaying() || !partition.needed_from) continue;
    const JoinProgress progress = partition.join.progress();
    const Commit next{progress.next, write_join_progress(progress)};
    if (next == partition.committed) continue;
    rd_kafka_topic_partition_list_add(offsets.get(), topic_.c_str(), id);
    wanted[id] = next;
    outboxes.push_back(&partition.join.outbox());
  }
  if (wanted.empty()) return true;

  // A generation has one owner for each partition, so if Kafka takes this commit, no other has come
  // since the generation was read. One from before that shows in the offsets. That covers a commit
  // whose answer was lost, and a member that was thrown out and has come back without noticing.
  const GroupMetadata generation(rd_kafka_consumer_group_metadata(consumer_.get()));
  if (!generation || rd_kafka_assignment_lost(consumer_.get()) != 0)
    throw MembershipLost("the group has given this worker's partitions to others");
  const auto found = ask_for_commits(*offsets);
  if (!found) return false;
  for (auto& entry : entries_of(*offsets)) {
    const Partition& partition = partitions_.at(entry.partition);
    if (found->at(entry.partition) != partition.committed)
      throw MembershipLost("the group's offset of {} has changed", partition.join.name());
    const auto& [offset, metadata] = wanted[entry.partition];
    entry.offset = offset;
    entry.metadata_size = metadata.size();
    entry.metadata = rd_kafka_mem_malloc(nullptr, metadata.size());  // The list frees it.
    metadata.copy(static_cast<char*>(entry.metadata), metadata.size());
  }

  if (!output_.commit(outboxes, offsets, generation)) return false;
  for (auto& [id, next] : wanted) {
    Partition& partition = partitions_.at(id);
    partition.committed = std::move(next);
    partition.join.count_as_written();
  }
  return true;
}

void GroupMember::report(Json& stats) const {
  std::uint64_t pending = 0;
  Json partitions = Json::object();
  for (const auto& [id, partition] : partitions_) {
    const ResumableJoiner& joiner = partition.join.joiner();
    pending += joiner.waiting();
    partitions[std::to_string(id)] = {
        {"offset", joiner.next()},
        {"lag", std::max<std::int64_t>(partition.end - joiner.next(), 0)},
        {"replaying", joiner.replaying()}};
  }
  stats["ready"] = assigned_;
  stats["pending"] = pending;
  stats["kafka"]["events"]["partitions"] = std::move(partitions);
}

}  // namespace clickodds
