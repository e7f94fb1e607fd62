#pragma once

#include <span>
#include <string>

#include "server/kafka/client.hpp"
#include "server/workers/partition_join.hpp"

namespace clickodds {

/// A worker's clients are of no more use, or it is not sure what has been committed. All that it
/// holds must be dropped, and read from Kafka again.
class MembershipLost : public Failure {
 public:
  using Failure::Failure;
};

using GroupMetadata =
    Owned<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy>;

/// Writes a join worker's events and its group's offsets, in one transaction. For one thread.
class JoinOutput {
 public:
  /// Its transactional id is the group's name and a random number. Throws UsageError.
  JoinOutput(const KafkaConfig& config, Health& health, std::string topic,
             const std::string& group);

  /// Waits for the brokers, and makes the topic if there is none. Throws MembershipLost.
  void open();
  /// False if it was aborted. Kafka refuses offsets from a member whose `generation` is over, and
  /// that is what fences an old owner. Throws MembershipLost.
  bool commit(std::span<const PartitionJoin::Outbox* const> outboxes, const Partitions& offsets,
              const GroupMetadata& generation);
  /// Takes the client's errors, and finds out whether they have passed.
  void check_health();

 private:
  bool send(const PartitionJoin::Outbox::Entry& entry);
  bool settle(const std::function<rd_kafka_error_t*()>& step);

  Health& health_;
  std::string topic_;
  KafkaClient client_;
};

}  // namespace clickodds
