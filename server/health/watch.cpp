#include "server/health/watch.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "server/health/model_reasons.hpp"

namespace clickodds {
namespace {

constexpr double queries_count_for = 600;  // Seconds. Events count until others replace them.

}  // namespace

Watch::Watch(const ServedModel& model, Engine* engine, Telemetry& telemetry,
             std::function<Json()> figures)
    : model_(model), engine_(engine), telemetry_(telemetry), figures_(std::move(figures)) {
  const Pulse start = Pulse::of(figures_(), unix_time());
  pulses_ = {start, start, start, start, start, start.time};
  if (engine_ != nullptr)
    engine_->inspect(
        [this](const State& state) { notices_ = std::make_shared<LearnerNotices>(state); });
  telemetry_.mark(Mark::start, "The daemon started.");
  look();
  loop_.every(std::chrono::seconds(static_cast<int>(History::fine_interval)), [this] { look(); });
  loop_.start();
}

Pulses Watch::pulses() const {
  const std::scoped_lock lock(mutex_);
  return pulses_;
}

Json Watch::stats() const {
  Pulses present = pulses();  // First, so that no counter in it is newer than the figures.
  Json stats = figures_();
  present.advance(Pulse::of(stats, unix_time()));
  report_health(judge(stats, present), stats);
  stats["fields"] = fields_json(
      report_fields(model_, telemetry_.queries.since(present.now.time - queries_count_for)));
  return stats;
}

Reasons Watch::judge(const Json& figures, const Pulses& pulses) const {
  Reasons reasons;
  check_daemon(figures, pulses, reasons);
  if (engine_ == nullptr) return reasons;
  const bool ready = figures["ready"];
  check_model(*engine_->figures(), ready, reasons, engine_->sound_checkpoint());
  if (ready) {
    check_fields(find_field_skew(model_, telemetry_.events.since(0),
                                 telemetry_.queries.since(pulses.now.time - queries_count_for)),
                 reasons);
  }
  return reasons;
}

void Watch::look() {
  const Json figures = figures_();
  const Pulse now = Pulse::of(figures, unix_time());
  earlier_.push_back(now);
  const auto ago = [&](double seconds) {
    const auto looks = static_cast<std::size_t>(seconds / History::fine_interval);
    return earlier_[earlier_.size() - std::min(looks, earlier_.size())];
  };
  if (earlier_.size() > History::fine_seconds / History::fine_interval) earlier_.pop_front();
  {
    const std::scoped_lock lock(mutex_);
    pulses_.advance(now);
    pulses_.minute_ago = ago(60);
    pulses_.half_hour_ago = earlier_.front();
    if (engine_ != nullptr) history_.add(figures, now.time);
  }
  if (engine_ != nullptr) pass_on_notices();
  tell_changes(judge(figures, pulses()));
}

/// It runs on the learner's thread, and may outlive the watch.
void Watch::pass_on_notices() {
  const auto pass_on = [notices = notices_, &telemetry = telemetry_](const State& state) {
    for (const auto& [kind, message] : notices->take(state)) {
      telemetry.warn(kind, message);
      if (kind == Warning::model_restart)
        telemetry.mark(Mark::restart, "The model started afresh.");
    }
  };
  engine_->inspect(pass_on, [] {});
}

void Watch::tell_changes(const Reasons& reasons) {
  constexpr int quiet_looks = 5;  // A trouble that comes and goes faster is told of once.
  auto before = looks_until_over_;
  for (int& looks : looks_until_over_) looks = std::max(0, looks - 1);
  for (const auto& [kind, message, warning] : reasons) {
    if (kind == Trouble::not_ready) continue;  // Every new model begins so.
    const auto index = static_cast<std::size_t>(kind);
    looks_until_over_[index] = quiet_looks;
    // A hold that begins or ends in the middle of a stall is news too.
    const bool same_warning = std::exchange(warnings_told_[index], warning) == warning;
    if (before[index] > 0 && same_warning) continue;
    const std::string line = fmt::format("{}: {}", name_of(kind), message);
    warning ? telemetry_.warn(*warning, line) : write_diagnostic(Severity::warning, line);
    if (level_of(kind) == Level::critical)
      telemetry_.mark(warning == Warning::guard_hold ? Mark::hold : Mark::trouble, message);
  }
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] == 0 || looks_until_over_[i] > 0) continue;
    announce(Severity::info, "{} is over", trouble_names[i]);
    if (level_of(static_cast<Trouble>(i)) == Level::critical)
      telemetry_.mark(Mark::recovery, fmt::format("The trouble {} is over.", trouble_names[i]));
  }
}

Json Watch::history(double seconds) const {
  Json json = [&] {
    const std::scoped_lock lock(mutex_);
    return history_.json(seconds);
  }();
  json["marks"] = telemetry_.marks_since(unix_time() - seconds);
  return json;
}

}  // namespace clickodds
