#include "server/kafka/join_worker.hpp"

#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "server/kafka/group_member.hpp"

namespace clickodds {
namespace {

/// It has one way to recover from anything, which is also how it starts: as a new member.
class KafkaJoinWorker final : public JoinWorker {
 public:
  KafkaJoinWorker(const KafkaOptions& kafka, JoinSettings settings, Telemetry& telemetry)
      : config_(kafka), bench_(std::move(settings), telemetry) {
    renew_member();
  }

  void run() override {
    while (!stopping_) {
      try {
        member_->enter();
        for (; !stopping_; publish()) member_->work();
      } catch (const MembershipLost& loss) {
        records_.input.fail(fmt::format("joining the group afresh: {}", loss.what()));
        renew_member();
        std::this_thread::sleep_for(std::chrono::seconds(1));
      }
    }
    member_.reset();
  }

  void stop() override { stopping_ = true; }

  [[nodiscard]] Json figures() const override {
    const std::scoped_lock lock(mutex_);
    Json stats = figures_;
    stats["kafka"]["events"].update(records_.input.report());
    stats["kafka"]["output"] = records_.output.report();
    return stats;
  }

 private:
  void renew_member() {
    member_.emplace(config_, bench_, records_);
    publish();
  }

  void publish() {
    Json stats = Json::object();
    bench_.report(stats);
    member_->report(stats);
    stats["kafka"]["events"]["read_records"] = records_.read;
    stats["kafka"]["events"]["lost_records"] = records_.lost;
    const std::scoped_lock lock(mutex_);
    figures_ = std::move(stats);
  }

  KafkaConfig config_;
  Workbench bench_;
  GroupMember::Records records_;
  std::optional<GroupMember> member_;
  std::atomic<bool> stopping_ = false;
  mutable std::mutex mutex_;
  Json figures_;
};

}  // namespace

std::unique_ptr<JoinWorker> make_join_worker(const KafkaOptions& kafka, JoinSettings settings,
                                             Telemetry& telemetry) {
  return std::make_unique<KafkaJoinWorker>(kafka, std::move(settings), telemetry);
}

}  // namespace clickodds
