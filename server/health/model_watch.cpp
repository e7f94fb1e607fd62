#include "server/health/model_watch.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/base/text.hpp"
#include "server/reports/stats.hpp"

namespace clickodds {
namespace {

/// Whether the history shows it, because it bears on what the model learns or serves.
bool is_marked(Trouble kind) {
  return level_of(kind) == Level::critical || kind == Trouble::label_leak ||
         kind == Trouble::rate_step || kind == Trouble::slice_jump;
}

/// The gain of each, by its name.
std::map<std::string, double> chosen_crosses(const ServedModel& model) {
  std::map<std::string, double> gains;
  const auto version = model.current();
  const FieldTable& fields = *version->weights.fields;
  if (fields.chosen().empty()) return gains;
  const std::vector<std::string> names = fields.names(*version->fields);
  for (const FieldNumber n : fields.chosen()) gains[names[n]] = fields[n].gain;
  return gains;
}

}  // namespace

ModelWatch::ModelWatch(std::string name, std::shared_ptr<const ServedModel> model, Engine* engine,
                       Telemetry& telemetry, std::function<Json()> figures)
    : name_(std::move(name)),
      history_file_(name_ == default_model ? "history" : std::string(named_history) + name_),
      model_(std::move(model)),
      engine_(engine),
      live_(engine != nullptr ? static_cast<const LiveModel*>(model_.get()) : nullptr),
      directory_(engine != nullptr ? engine->directory() : nullptr),
      telemetry_(telemetry),
      own_telemetry_(telemetry.of(name_, model_)),
      figures_(std::move(figures)) {
  const Json first = this->figures();
  const Pulse start = Pulse::of(first, unix_time());
  pulses_ = {start, start, start, start, start, start.time};
  if (engine_ != nullptr) {
    pass_on_notices();
    jumps_told_ = live_->figures()->jumps.count;
    crosses_told_ = chosen_crosses(*model_);
    load_history();
    history_.add(first, start.time);
  }
  tell_changes(judge(first, pulses_));
  earlier_.push_back(start);
}

void ModelWatch::stop() {
  take_marks();
  save_history();
  const std::scoped_lock lock(directory_mutex_);
  directory_ = nullptr;
}

void ModelWatch::discard() try {
  const std::scoped_lock lock(directory_mutex_);
  if (Directory* const directory = std::exchange(directory_, nullptr))
    directory->remove(history_file_);
} catch (const Failure& failure) {
  announce(Severity::warning, "the history of the model {} is left: {}", name_, failure.what());
}

Json ModelWatch::figures() const {
  Json stats = figures_();
  own_telemetry_->report(stats);
  return stats;
}

/// For the log, which is of all models.
std::string ModelWatch::about(std::string_view message) const {
  return name_ == default_model ? std::string(message)
                                : fmt::format("model {}: {}", name_, message);
}

void ModelWatch::load_history() {
  if (directory_ == nullptr) return;
  try {
    for (const Directory::Entry& entry : directory_->list()) {
      if (entry.name == history_file_)
        history_ = History::from(directory_->open(entry.name)->tail(entry.bytes));
    }
  } catch (const Failure& failure) {
    diagnostics_("the history starts afresh, since its file cannot be read: {}", failure.what());
  }
}

/// Nothing depends on it, so it is not synced, and a failure is only logged.
void ModelWatch::save_history() {
  const std::scoped_lock one_writer(directory_mutex_);
  if (directory_ == nullptr) return;
  const History history = [&] {
    const std::scoped_lock lock(mutex_);
    has_unsaved_marks_ = false;
    return history_;
  }();
  saved_at_ = unix_time();
  try {
    const std::string unfinished = history_file_ + '~';  // No model's name has that.
    directory_->create(unfinished)->append(history.saved());
    directory_->rename(unfinished, history_file_);
  } catch (const Failure& failure) {
    diagnostics_("the history cannot be saved: {}", failure.what());
  }
}

void ModelWatch::take_marks() const {
  const std::scoped_lock lock(mutex_);
  for (const Marked& mark : own_telemetry_->take_marks()) {
    history_.add(mark);
    has_unsaved_marks_ = true;
  }
}

When ModelWatch::when() const {
  return [this](std::uint64_t clicks) {
    const std::scoped_lock lock(mutex_);
    return history_.when(clicks);
  };
}

Pulses ModelWatch::pulses() const {
  const std::scoped_lock lock(mutex_);
  return pulses_;
}

Json ModelWatch::stats() const {
  Pulses present = pulses();  // First, so that no counter in it is newer than the figures.
  Json stats = figures();
  present.advance(Pulse::of(stats, unix_time()));
  report_health(judge(stats, present), stats);
  stats["fields"] = fields_json(report_fields(*model_, own_telemetry_->queries.recent()));
  return stats;
}

Reasons ModelWatch::judge(const Json& figures, const Pulses& pulses) const {
  Reasons reasons;
  check_daemon(figures, pulses, reasons);
  const bool ready = figures["ready"];
  if (engine_ != nullptr) {
    check_model(*live_->figures(), ready, reasons,
                name_ == default_model ? engine_->sound_checkpoint() : std::nullopt, when());
  }
  if (name_ != default_model) {  // All models have the same lines.
    std::erase_if(reasons, [](const Reason& reason) { return reason.kind == Trouble::no_events; });
  } else if (!ready) {
    suggest_sending(figures, reasons);
  }
  if (ready) check_fields(find_field_skew(*model_, own_telemetry_->queries.recent()), reasons);
  return reasons;
}

void ModelWatch::look() {
  const Json figures = this->figures();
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
    tell_crosses();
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
void ModelWatch::pass_on_notices() {
  const auto pass_on = [notices = notices_, name = name_, prefix = about(""), own = own_telemetry_,
                        model = model_, &telemetry = telemetry_](const State& whole) {
    if (!model->current()->features) return;  // It has been deleted.
    const State& state = *whole.find(name);
    if (!*notices) {
      notices->emplace(state);
      return;
    }
    for (const auto& [kind, message] : (*notices)->take(state)) {
      telemetry.warn(kind, prefix + message);
      if (kind == Warning::model_restart) own->mark(Mark::restart, "The model started afresh.");
    }
  };
  engine_->inspect(pass_on, [] {});
}

/// Each is told by itself, since one may come and go between two looks, or beside another.
void ModelWatch::tell_jumps() {
  const Jumps jumps = live_->figures()->jumps;
  for (const Jump& jump : jumps.list) {
    if (jump.serial <= jumps_told_) continue;
    const Reason reason = jump_reason(jump, when());
    diagnostics_("{}: {}", about(name_of(reason.kind)), reason.message);
    own_telemetry_->mark(Mark::jump, reason.message);
  }
  jumps_told_ = jumps.count;
}

void ModelWatch::tell_crosses() {
  const auto before = std::exchange(crosses_told_, chosen_crosses(*model_));
  for (const auto& [name, gain] : before) {
    if (!crosses_told_.contains(name))
      own_telemetry_->mark(Mark::cross, fmt::format("The cross {} was dropped.", excerpt(name)));
  }
  for (const auto& [name, gain] : crosses_told_) {
    if (before.contains(name)) continue;
    own_telemetry_->mark(Mark::cross,
                         fmt::format("The cross {} was chosen. It lowers the normalized "
                                     "entropy by about {:.2g}.",
                                     excerpt(name), gain));
  }
}

void ModelWatch::tell_changes(const Reasons& reasons) {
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
    const std::string line = fmt::format("{}: {}", about(name_of(kind)), message);
    warning ? telemetry_.warn(*warning, line) : write_diagnostic(Severity::warning, line);
    if (is_marked(kind))
      own_telemetry_->mark(warning == Warning::guard_hold ? Mark::hold : Mark::trouble, message);
  }
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] == 0 || looks_until_over_[i] > 0) continue;
    announce(Severity::info, "{} is over", about(trouble_names[i]));
    if (is_marked(static_cast<Trouble>(i)))
      own_telemetry_->mark(Mark::recovery,
                           fmt::format("The trouble {} is over.", trouble_names[i]));
  }
}

Json ModelWatch::history(double seconds) const {
  take_marks();
  const std::scoped_lock lock(mutex_);
  return history_.json(seconds);
}

}  // namespace clickodds
