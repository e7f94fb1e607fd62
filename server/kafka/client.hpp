#pragma once

#include <librdkafka/rdkafka.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/base/failure.hpp"
#include "server/kafka/kafka.hpp"

namespace clickodds {

/// Owns an object of librdkafka's C API.
template <class T, void (*destroy)(T*)>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(destroy), destroy>>;

using KafkaMessage = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
using KafkaError = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;
using Partitions = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using KafkaSettings = std::map<std::string, std::string>;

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
  /// A consumer that is told its partitions and offsets: it joins no group, so nothing rebalances.
  static KafkaClient consumer(const KafkaConfig& config, Health& health, const char* offset_reset);
  /// A delivered record's offset is stored through its opaque pointer, an atomic, if it has one.
  static KafkaClient producer(const KafkaConfig& config, Health& health, const std::string& id);

  [[nodiscard]] rd_kafka_t* get() const { return handle_.get(); }

  // For a consumer:
  void assign(const std::string& topic, std::int32_t partition, std::int64_t offset) const;
  void unassign(const std::string& topic, std::int32_t partition) const;
  /// Null when nothing came in time. A message may stand for an error or a partition's end.
  [[nodiscard]] KafkaMessage poll(int milliseconds) const;
  /// The end of a partition as of the last fetch, or less than 0.
  [[nodiscard]] std::int64_t known_end(const std::string& topic, std::int32_t partition) const;

 private:
  KafkaClient(rd_kafka_type_t type, const KafkaSettings& settings, Health& health);

  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
};

}  // namespace clickodds
