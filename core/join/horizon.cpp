#include "core/join/horizon.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace clickodds {
namespace {

// No stream lags by this much. Such a time is from a clock that was never set.
constexpr double absurd_lag = 30 * 86'400;

}  // namespace

void Horizon::listen(const std::string& source, bool expected, double clock, double window) {
  name_ = source;
  clock_ = clock;
  window_ = window;
  source_ = nullptr;
  survey_others();
  if (expected && sources.size() < max_sources) sources.try_emplace(source, Progress{now(), clock});
  if (const auto found = sources.find(source); found != sources.end()) source_ = &found->second;
}

void Horizon::survey_others() {
  slowest_other_ = INFINITY;
  fastest_other_ = 0;
  for (const auto& [name, progress] : sources) {
    if (name == name_) continue;
    slowest_other_ = std::min(slowest_other_, progress.ts);
    fastest_other_ = std::max(fastest_other_, progress.ts);
  }
}

double Horizon::now() const {
  return std::min({latest, slowest_other_, source_ != nullptr ? source_->ts : latest});
}

bool Horizon::is_absurd(double ts) const {
  return !(ts > 0 && ts >= latest - absurd_lag);
}

bool Horizon::disowns(double ts) const {
  const double furthest = std::max({latest, fastest_other_, source_ != nullptr ? source_->ts : 0});
  return leap.lines == 0 && ts > furthest + longest_step();
}

bool Horizon::see(double ts, bool is_impression, bool anything_waits) {
  if (std::isnan(ts)) {
    if (latest > 0) note_progress(latest);
    return true;
  }
  if (ts <= 0) {
    if (latest > 0) stray = {name_, ts - latest};
    return true;
  }
  if (ts > latest + longest_step()) {
    follow_leap(ts, false);
  } else if (ts >= std::max(now() - window_, latest - absurd_lag)) {
    if (leap.lines > 0) stray = {std::move(leap.source), leap.ts - latest};
    leap.lines = 0;
    ++lines;
    if (ts > latest) move_to(ts);
  } else if (is_impression) {  // A click may well be reported long after it happened.
    follow_leap(ts, !anything_waits);
  }
  if (ts >= latest - absurd_lag) note_progress(ts);
  return ts <= latest;
}

/// A quarter of a window's traffic outvotes any one request of a wrong host. In a feed too thin to
/// have a pace, a leap forward is only the next event.
double Horizon::lines_for_a_leap(bool forward) const {
  constexpr double few = 8;
  constexpr double busy = 100;
  if (steps >= few && lines >= busy) return lines / 4;
  return forward ? 1 : few;
}

void Horizon::follow_leap(double ts, bool believed_at_once) {
  const bool forward = ts > latest;
  const bool goes_on = (leap.ts > latest) == forward;
  leap = {goes_on ? leap.lines + 1 : 1, ts, clock_, name_};
  if (believed_at_once || leap.lines >= lines_for_a_leap(forward)) move_to(ts);
}

void Horizon::move_to(double ts) {
  const double step = ts - std::exchange(latest, ts);
  const double kept = std::max(0.0, 1 - std::abs(step) / window_);
  lines *= kept;
  steps = steps * kept + 1;
  if (std::exchange(leap.lines, 0) == 0) return;

  if (source_ != nullptr) *source_ = {.ts = ts, .heard = clock_, .last = ts};
  for (auto& [name, progress] : sources) {
    if (step > 0) progress.ts = std::max(progress.ts, std::min(progress.last, ts));
  }
  std::erase_if(sources, [&](const auto& source) {
    return source.second.ts > 0 && source.second.ts < ts - absurd_lag;
  });
  survey_others();
}

void Horizon::note_progress(double ts) {
  const double horizon = now();
  if (source_ == nullptr) {
    if (sources.size() >= max_sources) return;
    const double offset = ts < horizon - window_ ? horizon - ts : 0;
    source_ = &(sources[name_] = {horizon, clock_, offset});
  }
  Progress& source = *source_;
  source.offset = std::clamp(latest - ts, 0.0, source.offset);  // It may be catching up.
  ts += source.offset;
  const double before = std::exchange(source.last, ts);
  if (ts < horizon - window_) return;
  if (ts > latest) ts = std::max(source.ts, std::min(ts, before));  // One line is not enough.
  // A clock that has stopped is as good as silence.
  if (ts > source.ts || ts >= latest - window_) source.heard = clock_;
  source.ts = ts;
}

void Horizon::finish(bool source_ended) {
  if (clock_ - leap.clock >= telling_silence) settle();
  std::erase_if(sources, [&](const auto& source) {
    return source.second.heard < clock_ - window_ || (source_ended && source.first == name_);
  });
  listen("", false, clock_, window_);
}

void Horizon::settle() {
  if (leap.lines == 0 || leap.ts < latest) return;
  source_ = nullptr;
  name_.clear();
  move_to(leap.ts);
}

}  // namespace clickodds
