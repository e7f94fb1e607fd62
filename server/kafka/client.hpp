#pragma once

#include <librdkafka/rdkafka.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/base/failure.hpp"
#include "server/kafka/kafka.hpp"

namespace clickodds {

/// Owns an object of librdkafka's C API.
template <class T, void (*destroy)(T*)>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(destroy), destroy>>;

using KafkaMessage = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
using KafkaError = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;
using KafkaEvent = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using KafkaQueue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Partitions = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using KafkaSettings = std::map<std::string, std::string>;

/// It expires with the message.
inline std::string_view value_of(const rd_kafka_message_t& message) {
  return {static_cast<const char*>(message.payload), message.len};
}

/// A list of one partition, at an offset.
Partitions partition_at(const std::string& topic, std::int32_t partition, std::int64_t offset);

/// The user's settings for librdkafka.
struct KafkaConfig {
  /// Throws UsageError for one that is unknown, wrong, or that exactly-once depends on.
  explicit KafkaConfig(const KafkaOptions& options);

  KafkaSettings settings;
};

/// Whether a client is in trouble, for the log and the metrics. Any thread may call it.
class Health {
 public:
  explicit Health(const char* name) : name_(name) {}

  void fail(std::string_view error);
  void recover();
  [[nodiscard]] bool failing() const;
  [[nodiscard]] Json report() const;

 private:
  const char* name_;
  mutable std::mutex mutex_;
  std::string error_;
  std::uint64_t errors_ = 0;
  ThrottledDiagnostics diagnostics_{Severity::error};
};

/// A connection to a cluster. librdkafka reconnects and retries by itself, and says what went wrong
/// to `health`, which must outlive this.
class KafkaClient {
 public:
  struct TopicFacts {
    rd_kafka_resp_err_t error;
    std::vector<bool> has_leader;  ///< By partition.
  };
  struct Range {
    std::int64_t low;
    std::int64_t high;  ///< Where its committed records end.
  };

  /// Told of the partitions that a member gains, or else loses. It must not throw.
  using Rebalance = std::function<void(rd_kafka_t*, bool gained, rd_kafka_topic_partition_list_t*)>;

  /// Those whom librdkafka's callbacks tell.
  struct Listeners {
    Health& health;
    const Rebalance* rebalance = nullptr;
  };

  /// A consumer that is told its partitions and offsets: it joins no group, so nothing rebalances.
  /// `tuning` has defaults that suit its work.
  static KafkaClient consumer(const KafkaConfig& config, Health& health, const char* offset_reset,
                              KafkaSettings tuning = {});
  /// A consumer that is to subscribe as a member of a group, by default of this one. `poll` calls
  /// `rebalance`, which must outlive the client.
  static KafkaClient member(const KafkaConfig& config, Health& health, const std::string& group,
                            const Rebalance& rebalance);
  /// A record that it sends may have a `std::optional<std::int64_t>` as its opaque pointer. If that
  /// is empty when the record has been delivered, it gets the record's offset.
  static KafkaClient producer(const KafkaConfig& config, Health& health, const std::string& id,
                              KafkaSettings tuning);

  [[nodiscard]] rd_kafka_t* get() const { return handle_.get(); }
  [[nodiscard]] std::string setting(const char* name) const;

  // These ask the brokers, and wait a second at most.
  [[nodiscard]] TopicFacts describe(const std::string& topic) const;
  [[nodiscard]] std::optional<Range> range_of(const std::string& topic,
                                              std::int32_t partition) const;
  /// Turns each time in the list into the first offset from that time on, and RD_KAFKA_OFFSET_END
  /// into the end of the committed records. False if there is no answer.
  [[nodiscard]] bool find_offsets(const Partitions& list) const;

  /// Starts an administrative request. Its result comes on the queue, also if it times out.
  [[nodiscard]] KafkaQueue administer(
      const std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>& ask) const;

  /// Waits for the brokers' answer. Empty if they do not tell.
  [[nodiscard]] std::optional<std::string> topic_setting(const std::string& topic,
                                                         std::string_view name) const;

  /// Creates a topic unless it is there, with the brokers' replication factor. -1 partitions are
  /// the brokers' default. It tries until it succeeds, and tells `Health` why it cannot yet.
  void create_topic(const std::string& topic, int partitions, const KafkaSettings& settings) const;

  // For a consumer:
  void assign(const std::string& topic, std::int32_t partition, std::int64_t offset) const;
  void unassign(const std::string& topic, std::int32_t partition) const;
  /// Null when nothing came in time. A message may stand for an error or a partition's end.
  [[nodiscard]] KafkaMessage poll(int milliseconds) const;
  /// The end of a partition as of the last fetch, open transactions included, or less than 0.
  [[nodiscard]] std::int64_t known_end(const std::string& topic, std::int32_t partition) const;

 private:
  KafkaClient(rd_kafka_type_t type, const KafkaSettings& settings, Listeners listeners);

  std::unique_ptr<Listeners> listeners_;
  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
};

}  // namespace clickodds
