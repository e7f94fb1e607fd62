#include "server/engine/checkpoints.hpp"

#include <nlohmann/json.hpp>

#include "core/base/failure.hpp"

namespace clickodds {

Checkpoints::Checkpoints(const CheckpointOptions& options, const LiveState& live,
                         Pipeline& pipeline, Store& store)
    : options_(options), live_(live), pipeline_(pipeline), store_(store) {
  const Catalog catalog = store.catalog();
  newest_ = catalog.checkpoints.rbegin()->first;
  newest_time_ = catalog.checkpoints.rbegin()->second.modified;
}

std::uint64_t Checkpoints::take() {
  last_attempt_ = Clock::now();
  try {
    pipeline_.drain();
    return saved_as(store_.checkpoint(live_.state()));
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
