#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <mutex>

#include "core/learning/notices.hpp"
#include "server/engine/live_state.hpp"
#include "server/metrics/telemetry.hpp"

namespace clickodds {

/// Looks at the state every so often, to warn of what has gone wrong with it and to keep the last
/// half hour for the status page.
class Watch {
 public:
  static constexpr std::chrono::seconds interval{2};

  Watch(const LiveState& live, Telemetry& telemetry)
      : live_(live), telemetry_(telemetry), notices_(live.state()) {}

  // For any thread.
  void look();
  [[nodiscard]] Json history() const;

 private:
  struct Sample {
    double time;
    Counts counts;
    ClickCounts clicks;
    std::uint64_t pending;
    std::uint64_t predictions;
    double r;
    double occupancy;
    QualitySummary recent;
    Guard::Hold hold;
  };

  [[nodiscard]] Sample sample() const;
  void warn_of_changes(const Sample& now);

  const LiveState& live_;
  Telemetry& telemetry_;
  mutable std::mutex mutex_;
  LearnerNotices notices_;
  std::deque<Sample> samples_;
  bool clicks_are_late_ = false;
};

}  // namespace clickodds
