#include "server/kafka/kafka.hpp"

#include <nlohmann/json.hpp>

#include "server/kafka/event_consumer.hpp"
#include "server/kafka/publisher.hpp"
#include "server/kafka/replica.hpp"

namespace clickodds {
namespace {

class KafkaRoles final : public Kafka {
 public:
  explicit KafkaRoles(const KafkaOptions& options) : config_(options) {
    if (options.replica) {
      replica_.emplace(config_, options.model_topic);
      return;
    }
    if (!options.events_topic.empty()) consumer_.emplace(config_, options.events_topic);
    if (!options.model_topic.empty()) publisher_.emplace(config_, options);
  }

  [[nodiscard]] const ServedModels* replica() const override {
    return replica_ ? &replica_->models() : nullptr;
  }

  bool restore(const Start& start) override { return publisher_ && publisher_->take_over(start); }

  void start(Engine* engine) override {
    if (replica_) replica_->start();
    if (publisher_) publisher_->start(*engine);
    if (consumer_) consumer_->start(*engine);
  }

  void stop_reading() override {
    if (consumer_) consumer_->stop();
  }

  void finish() override {
    if (consumer_) consumer_->finish();
    if (publisher_) publisher_->finish();
  }

  [[nodiscard]] bool caught_up() const override { return consumer_ && consumer_->caught_up(); }

  void report(Json& stats) const override {
    if (replica_) replica_->report(stats);
    if (consumer_) stats["kafka"]["events"] = consumer_->report();
    if (publisher_) stats["kafka"]["publisher"] = publisher_->report();
  }

 private:
  KafkaConfig config_;
  std::optional<Replica> replica_;
  std::optional<Publisher> publisher_;
  std::optional<EventConsumer> consumer_;
};

}  // namespace

std::unique_ptr<Kafka> make_kafka(const KafkaOptions& options) {
  if (options.replica && (options.model_topic.empty() || !options.events_topic.empty())) {
    throw UsageError("--replica needs --kafka-model-topic, and takes no --kafka-topic");
  }
  if (options.events_topic == options.model_topic) {
    throw UsageError("Kafka needs --kafka-topic, --kafka-model-topic, or two different topics");
  }
  return std::make_unique<KafkaRoles>(options);
}

}  // namespace clickodds
