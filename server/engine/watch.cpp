#include "server/engine/watch.hpp"

#include <nlohmann/json.hpp>

namespace clickodds {

Watch::Sample Watch::sample() const {
  const auto lock = live_.read_lock();
  const State& state = live_.state();
  return {.time = unix_time(),
          .counts = state.counts,
          .clicks = state.joiner.counts,
          .pending = state.joiner.pending(),
          .predictions = telemetry_.predictions,
          .r = state.sampler.r,
          .occupancy = 1.0 * state.model.slots_used() / state.model.slots().size(),
          .recent = state.quality.recent().summary(),
          .hold = state.guard.hold};
}

void Watch::look() {
  constexpr std::size_t kept = std::chrono::minutes(30) / interval;
  const Sample now = sample();
  const std::scoped_lock lock(mutex_);
  warn_of_changes(now);
  samples_.push_back(now);
  if (samples_.size() > kept) samples_.pop_front();
}

void Watch::warn_of_changes(const Sample& now) {
  const auto notices = [this] {
    const auto lock = live_.read_lock();
    return notices_.take(live_.state());
  }();
  for (const auto& [kind, message] : notices) telemetry_.warn(kind, message);

  if (now.occupancy > 0.5) {
    telemetry_.warn_once(Warning::crowded_table,
                         "the weight table is crowded: over half of it is in use, so features "
                         "share weights. A new model needs more --bits, or --ignore for ids");
  }

  const ClickCounts& clicks = now.clicks;
  constexpr std::uint64_t enough = 20;
  const bool late = clicks.late >= enough && clicks.late_ratio() > (clicks_are_late_ ? 0.05 : 0.1);
  if (!std::exchange(clicks_are_late_, late) && late) {
    telemetry_.warn(Warning::late_clicks,
                    fmt::format("{:.0f}% of clicks come too late for --join-window, and p leaves "
                                "them out: lengthen it",
                                100 * clicks.late_ratio()));
  }

  if (now.hold == (samples_.empty() ? Guard::Hold::none : samples_.back().hold)) return;
  if (now.hold == Guard::Hold::none) return announce(Severity::info, "the guard's hold has ended");
  telemetry_.warn(Warning::guard_hold,
                  fmt::format("the guard holds: there are far {} clicks than the model expects, so "
                              "events are not learned. If that is right, POST /v1/guard/resume",
                              now.hold == Guard::Hold::stall ? "fewer" : "more"));
}

Json Watch::history() const {
  Json samples = Json::array();
  const std::scoped_lock lock(mutex_);
  for (const Sample& at : samples_) {
    samples.push_back({{"time", at.time},
                       {"received", at.counts.received},
                       {"learned", at.counts.learned},
                       {"sampled_out", at.counts.sampled_out},
                       {"rejected", at.counts.total_rejected()},
                       {"held", at.counts.held()},
                       {"pending", at.pending},
                       {"positives", at.counts.positives},
                       {"predictions", at.predictions},
                       {"r", at.r},
                       {"calibration", at.recent.calibration},
                       {"normalized_entropy", at.recent.normalized_entropy}});
  }
  return {{"interval_seconds", interval.count()}, {"samples", std::move(samples)}};
}

}  // namespace clickodds
