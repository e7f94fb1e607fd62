#pragma once

#include <atomic>
#include <string>

#include "proto/replication/follower.hpp"
#include "server/kafka/topic_reader.hpp"

namespace clickodds {

/// Feeds a Follower from a model topic, on a thread of its own.
class Replica {
 public:
  Replica(const KafkaConfig& config, const std::string& topic) : reader_(config, health_, topic) {}
  ~Replica() { stopping_ = true; }

  void start();

  // For any thread.
  [[nodiscard]] const ServedModels& models() const { return follower_; }
  void report(Json& stats) const;

 private:
  void take_next();

  Health health_{"replica"};
  TopicReader reader_;
  Follower follower_;
  std::atomic<bool> stopping_ = false;
  std::jthread thread_;
};

}  // namespace clickodds
