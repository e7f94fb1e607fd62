#include "server/health/watch.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "server/reports/stats.hpp"

namespace clickodds {
namespace {

const std::string history_file = "history";

/// Whether the history shows it, because it bears on what the model learns or serves.
bool is_marked(Trouble kind) {
  return level_of(kind) == Level::critical || kind == Trouble::label_leak ||
         kind == Trouble::rate_step || kind == Trouble::slice_jump;
}

}  // namespace

Watch::Watch(const ServedModel& model, Engine* engine, Telemetry& telemetry,
             std::function<Json()> figures)
    : model_(model),
      engine_(engine),
      directory_(engine != nullptr ? engine->directory() : nullptr),
      telemetry_(telemetry),
      figures_(std::move(figures)) {
  const Json first = figures_();
  const Pulse start = Pulse::of(first, unix_time());
  pulses_ = {start, start, start, start, start, start.time};
  if (engine_ != nullptr) {
    engine_->inspect([this](const State& state) {
      notices_ = std::make_shared<LearnerNotices>(state);
      jumps_told_ = state.monitor.rates.jumps.count;
    });
    load_history();
    history_.add(first, start.time);
  }
  telemetry_.mark(Mark::start, "The daemon started.");
  tell_changes(judge(first, pulses_));
  earlier_.push_back(start);
  loop_.every(std::chrono::seconds(static_cast<int>(History::fine_interval)), [this] { look(); });
  loop_.start();
}

void Watch::stop() {
  loop_.stop();
  take_marks();
  save_history();
  directory_ = nullptr;
}

void Watch::load_history() {
  if (directory_ == nullptr) return;
  try {
    for (const Directory::Entry& entry : directory_->list()) {
      if (entry.name == history_file)
        history_ = History::from(directory_->open(entry.name)->tail(entry.bytes));
    }
  } catch (const Failure& failure) {
    diagnostics_("the history starts afresh, since its file cannot be read: {}", failure.what());
  }
}

/// Nothing depends on it, so it is not synced, and a failure is only logged.
void Watch::save_history() {
  if (directory_ == nullptr) return;
  const History history = [&] {
    const std::scoped_lock lock(mutex_);
    has_unsaved_marks_ = false;
    return history_;
  }();
  saved_at_ = unix_time();
  try {
    directory_->create(history_file + ".new")->append(history.saved());
    directory_->rename(history_file + ".new", history_file);
  } catch (const Failure& failure) {
    diagnostics_("the history cannot be saved: {}", failure.what());
  }
}

void Watch::take_marks() const {
  const std::scoped_lock lock(mutex_);
  for (const Marked& mark : telemetry_.take_marks()) {
    history_.add(mark);
    has_unsaved_marks_ = true;
  }
}

When Watch::when() const {
  return [this](std::uint64_t clicks) {
    const std::scoped_lock lock(mutex_);
    return history_.when(clicks);
  };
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
  stats["fields"] = fields_json(report_fields(model_, telemetry_.queries.recent()));
  return stats;
}

Reasons Watch::judge(const Json& figures, const Pulses& pulses) const {
  Reasons reasons;
  check_daemon(figures, pulses, reasons);
  const bool ready = figures["ready"];
  if (engine_ != nullptr) {
    check_model(*engine_->figures(), ready, reasons, engine_->sound_checkpoint(), when());
  }
  if (!ready) suggest_sending(figures, reasons);
  if (ready) check_fields(find_field_skew(model_, telemetry_.queries.recent()), reasons);
  return reasons;
}

void Watch::look() {
  const Json figures = figures_();
  const Pulse now = Pulse::of(figures, unix_time());
  take_marks();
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
  if (engine_ != nullptr) {
    pass_on_notices();
    tell_jumps();
  }
  tell_changes(judge(figures, pulses()));
  take_marks();
  const bool has_news = [this] {
    const std::scoped_lock lock(mutex_);
    return has_unsaved_marks_;
  }();
  if (has_news || std::abs(now.time - saved_at_) >= History::coarse_interval) save_history();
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

/// Each is told by itself, since one may come and go between two looks, or beside another.
void Watch::tell_jumps() {
  const Jumps jumps = engine_->figures()->jumps;
  for (const Jump& jump : jumps.list) {
    if (jump.serial <= jumps_told_) continue;
    const Reason reason = jump_reason(jump, when());
    diagnostics_("{}: {}", name_of(reason.kind), reason.message);
    telemetry_.mark(Mark::jump, reason.message);
  }
  jumps_told_ = jumps.count;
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
    if (kind == Trouble::rate_step || kind == Trouble::slice_jump) continue;
    const std::string line = fmt::format("{}: {}", name_of(kind), message);
    warning ? telemetry_.warn(*warning, line) : write_diagnostic(Severity::warning, line);
    if (is_marked(kind))
      telemetry_.mark(warning == Warning::guard_hold ? Mark::hold : Mark::trouble, message);
  }
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] == 0 || looks_until_over_[i] > 0) continue;
    announce(Severity::info, "{} is over", trouble_names[i]);
    if (is_marked(static_cast<Trouble>(i)))
      telemetry_.mark(Mark::recovery, fmt::format("The trouble {} is over.", trouble_names[i]));
  }
}

Json Watch::history(double seconds) const {
  take_marks();
  const std::scoped_lock lock(mutex_);
  return history_.json(seconds);
}

}  // namespace clickodds
