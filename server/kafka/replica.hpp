#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "core/scoring/served_model.hpp"
#include "server/kafka/topic_reader.hpp"

namespace clickodds {

/// Serves the weights that a learner publishes. It has two tables: an update goes into the one that
/// is not in use, which is then swapped in, so queries see whole versions and wait for none.
class Replica final : public ServedModel {
 public:
  Replica(const KafkaConfig& config, const std::string& topic) : reader_(config, health_, topic) {}
  ~Replica() override { stopping_ = true; }

  void start();

  [[nodiscard]] Head head() const override { return head_; }
  [[nodiscard]] double sum(const Features& features) const override {
    return served_->sum(features);
  }
  void prefetch(const Features& features) const override { served_->prefetch(features); }

  /// For any thread.
  void report(Json& stats) const;

 private:
  void take(const Piece& piece);
  void apply(WeightUpdate update);

  Health health_{"replica"};
  TopicReader reader_;

  // Under the lock:
  std::optional<WeightTable> served_;
  Head head_;
  double time_ = 0;

  std::optional<WeightTable> spare_;
  std::shared_ptr<const FeatureSettings> settings_;
  std::optional<Piece> applied_;   ///< The last piece of the last update.
  std::optional<Piece> gathered_;  ///< The last piece of `document_`.
  std::string document_;

  std::atomic<bool> stopping_ = false;
  std::jthread thread_;
};

}  // namespace clickodds
