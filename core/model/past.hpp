#pragma once

#include <deque>
#include <optional>

#include "core/model/changes.hpp"
#include "core/model/weight_copy.hpp"

namespace clickodds {

/// How long after a bid its label reaches the learner.
struct LabelDelay {
  double length = 2000;
  bool in_seconds = false;  ///< Or else in events, as they were before sampling.

  bool operator==(const LabelDelay&) const = default;
};

/// A model as it stood a label delay ago, which is what was bid on for the events that are being
/// learned now. It is a replica that is kept late on purpose: an update is taken twice in each
/// delay, and waits for three quarters of one, so the copy's age is the delay, give or take 25%.
struct Past {
  struct Waiting {
    double due;
    WeightUpdate update;
  };

  LabelDelay delay;
  double now = 0;        ///< How much has passed, in the unit of the delay.
  double last_time = 0;  ///< The latest time of an event, when that unit is seconds.
  double next_update = 0;
  double trained_from = 0;         ///< Until then the copy is of a model that had learned nothing.
  std::optional<WeightCopy> copy;  ///< Empty until the first event.
  std::deque<Waiting> waiting;
  Changes changes;  ///< Since the last update was taken.

  /// Moves on by an event that stands for so many, and that happened at this time.
  void pass(double events, double time);
  [[nodiscard]] bool has_work() const {
    return !copy || now >= next_update || (!waiting.empty() && now >= waiting.front().due);
  }
  /// Takes an update from the model if one is due, and applies those that have waited long enough.
  void catch_up(const Weights& present, const FeatureSettings& settings, bool trained);

  /// Null while the copy knows nothing.
  [[nodiscard]] const WeightCopy* known() const { return now >= trained_from ? &*copy : nullptr; }
  /// Whether it has learned from these events. A loaded model's first errors on them are no guide
  /// to how it will serve.
  [[nodiscard]] bool has_met_the_feed() const { return now >= 1.25 * delay.length; }
  /// Whether it knows enough to say how the model serves: as much as a delay's worth of events.
  [[nodiscard]] bool warmed_up() const { return trained_from == 0 || now >= 2 * delay.length; }
};

/// The next update for a copy: from nothing, unless `changes` are being kept.
WeightUpdate take_update(const Weights& weights, const FeatureSettings& settings, Changes& changes);

}  // namespace clickodds
