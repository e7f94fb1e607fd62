#pragma once

#include <string>

#include "server/kafka/client.hpp"

namespace clickodds {

/// Shows offsets in the client's consumer group, where Kafka's own tools look for lag. They are
/// never read back, so a failure is only a warning. For one thread.
class GroupOffsets {
 public:
  /// The client must outlive it.
  explicit GroupOffsets(const KafkaClient& client)
      : client_(client), group_(client.setting("group.id")) {}

  /// Does not wait, and does nothing while the last ones are still on their way.
  void show(const Partitions& offsets);
  /// Waits so long for the last ones to arrive. False if they are still on their way.
  bool settle(int milliseconds);

 private:
  const KafkaClient& client_;
  std::string group_;
  KafkaQueue result_;  ///< Null when none is awaited.
  rd_kafka_resp_err_t last_error_ = RD_KAFKA_RESP_ERR_NO_ERROR;
};

}  // namespace clickodds
