#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <string>

#include "server/kafka/join_output.hpp"

namespace clickodds {

/// One stay of a join worker in its consumer group. It joins the partitions that Kafka assigns to
/// it, and holds nothing that the next owner cannot read from Kafka. For one thread. Its functions
/// throw MembershipLost when it must be replaced, and any other Failure when that would not help.
class GroupMember {
 public:
  /// What outlasts a membership. Any thread may call the two `Health`s.
  struct Records {
    Health input{"events"};
    Health output{"output"};
    std::uint64_t read = 0;
    std::uint64_t lost = 0;
  };

  /// The arguments must outlive it. It does not wait for the brokers. Throws UsageError.
  GroupMember(const KafkaConfig& config, Workbench& bench, Records& records);
  /// Leaves the group. What has not been committed is left to the next owners.
  ~GroupMember();

  /// Waits for the brokers, and asks to join the group.
  void enter();
  /// Reads for half a second, and commits what has come of that.
  void work();

  /// Adds `ready`, `pending` and the partitions to the document of `/v1/stats`.
  void report(Json& stats) const;

 private:
  using Clock = std::chrono::steady_clock;

  /// What the group holds for a partition.
  struct Commit {
    std::int64_t offset = RD_KAFKA_OFFSET_INVALID;
    std::string metadata;

    bool operator==(const Commit&) const = default;
  };

  struct Partition {
    Partition(std::string name, const JoinProgress& from, Workbench& bench, Job commit)
        : join(std::move(name), from, bench, std::move(commit)) {}

    PartitionJoin join;
    Commit committed;
    bool has_leader = true;
    std::optional<std::int64_t> needed_from;  ///< Unless the group has never read it.
    std::int64_t end = 0;                     ///< Where it ended at the last look,
    double unread_seconds = 0;  ///< and the time that reading up to there accounts for.
  };

  void rebalance(rd_kafka_t* client, bool gained, rd_kafka_topic_partition_list_t& list) noexcept;
  void take_over(rd_kafka_topic_partition_list_t& list);
  std::optional<std::map<std::int32_t, Commit>> ask_for_commits(
      const rd_kafka_topic_partition_list_t& list);
  void take(const rd_kafka_message_t& message);
  void notice_gap(std::int32_t id, Partition& partition, std::int64_t offset);
  void wake_fetchers();
  void look_at_cluster();
  void commit();
  bool try_to_commit();

  Workbench& bench_;
  Records& records_;
  const std::string& topic_;
  std::map<std::int32_t, Partition> partitions_;
  bool assigned_ = false;  ///< The group has said which partitions are this member's, if any.
  bool leaving_ = false;
  std::exception_ptr failure_;  ///< Of `rebalance`, which cannot throw through librdkafka.
  Clock::time_point last_look_ = Clock::now();
  KafkaClient::Rebalance on_rebalance_;
  KafkaClient consumer_;
  JoinOutput output_;
};

}  // namespace clickodds
