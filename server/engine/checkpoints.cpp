#include "server/engine/checkpoints.hpp"

#include <nlohmann/json.hpp>

#include "core/base/failure.hpp"

namespace clickodds {
namespace {

/// It is far stricter than the test for a stall, which a model fails only after it has been harmed.
bool clicks_keep_pace(const State& state) {
  constexpr double most_missing = 10;
  const ClickPace& pace = state.monitor.pace;
  if (state.monitor.clicks_have_stopped()) return false;
  return pace.odds > 0 ? pace.missing <= most_missing + pace.flush() : pace.gap == 0;
}

}  // namespace

Checkpoints::Checkpoints(const CheckpointOptions& options, const LiveState& live,
                         Decoders& decoders, Pipeline& pipeline, Store& store)
    : options_(options), live_(live), decoders_(decoders), pipeline_(pipeline), store_(store) {
  const Catalog catalog = store.catalog();
  newest_ = catalog.checkpoints.rbegin()->first;
  newest_time_ = catalog.checkpoints.rbegin()->second.modified;
  const std::uint64_t marked = store.sound();
  sound_ = catalog.checkpoints.contains(marked) ? marked : 0;
  if (store.bytes_since_checkpoint() == 0) judge(newest_);
}

/// The checkpoint is of the state as it now is.
void Checkpoints::judge(std::uint64_t number) {
  if (live_.first().current()->head.warm && clicks_keep_pace(live_.state())) {
    if (sound_ != number && store_.mark_sound(number)) sound_ = number;
  } else if (sound_ != 0 && live_.state().monitor.clicks_have_stopped()) {
    store_.keep_for_a_day(sound_);  // It is still wanted once the clicks are back.
  }
}

std::optional<std::uint64_t> Checkpoints::sound() const {
  const std::uint64_t number = sound_;
  return number == 0 ? std::nullopt : std::optional(number);
}

std::uint64_t Checkpoints::take_for_undo() {
  const std::uint64_t number = take();
  if (!store_.keep_for_a_day(number)) throw Failure("cannot keep checkpoint {} for undo", number);
  return number;
}

std::uint64_t Checkpoints::take() {
  last_attempt_ = Clock::now();
  try {
    const Decoders::Pause pause(decoders_);
    pipeline_.drain();
    const std::uint64_t number = saved_as(store_.checkpoint(live_.state()));
    judge(number);
    last_attempt_ = Clock::now();  // Or slow ones would leave no time for events between them.
    return number;
  } catch (const Failure& failure) {
    ++failures_;
    failing_ = true;
    diagnostics_("a checkpoint failed: {}", failure.what());
    throw;
  }
}

std::uint64_t Checkpoints::saved_as(std::uint64_t number) {
  failing_ = false;
  newest_ = number;
  newest_time_ = unix_time();
  return number;
}

void Checkpoints::take_if_due() {
  constexpr double retry_seconds = 10;
  const double waited = std::chrono::duration<double>(Clock::now() - last_attempt_).count();
  const bool due = (options_.interval > 0 && waited >= options_.interval) ||
                   store_.bytes_since_checkpoint() >= options_.log_bytes;
  if (failing_ ? waited < retry_seconds : !due) return;
  try {
    take();
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): `take` has reported it.
  }
}

void Checkpoints::report(Json& storage) const {
  storage["checkpoint"] = newest_.load();
  storage["checkpoint_age_seconds"] = std::max(0.0, unix_time() - newest_time_);
  storage["checkpoint_failures"] = failures_.load();
  storage["checkpoint_failing"] = failing_.load();
  storage["log_bytes"] = store_.bytes_since_checkpoint();
}

}  // namespace clickodds
