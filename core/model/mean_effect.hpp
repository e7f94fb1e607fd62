#pragma once

#include <algorithm>

#include "core/model/lanes.hpp"

namespace clickodds {

/// The constant that could stand in for one part of the logit, and leave the mean p as it is. It is
/// the root m of this equation, which takes a step of Newton's method with each event:
///
///     the sum over recent events of  sigmoid(z) - sigmoid(z - part + m)  =  0
struct MeanEffect {
  Lanes value{};
  Lanes slope{};     ///< The mean of that difference's derivative.
  float events = 0;  ///< That the value rests on.
  float trace = 0;   ///< A quickly fading sum of the main lane's differences.
  float mean_square = 0;
  float unused = 0;  ///< So that files, which hold these bytes, have no padding.

  /// One event's term of that sum, and the term's derivative.
  struct Gap {
    Lanes difference;
    Lanes slope;
  };

  /// `odds` are those of the event in each lane, and these are its odds with m for the part.
  [[nodiscard]] Lanes odds_without(Lanes odds, Lanes part) const {
    return odds * exp_lanes(clamp_lanes(value - part, -20, 20));
  }

  static Gap gap_between(Lanes odds, Lanes other_odds) {
    const Lanes unclicked = 1 / (1 + other_odds);
    return {(odds - other_odds) * unclicked / (1 + odds), other_odds * unclicked * unclicked};
  }

  /// `weight` is about 1 for an ordinary event.
  void observe(const Gap& gap, float weight) {
    constexpr float most_events = 16'000;  // They give a strong field's effect to about 1%.
    // Twice the rate of a plain mean, so that a young model's first weights are soon forgotten.
    events = std::min(events + weight, most_events);
    const float rate = std::min(2 * weight / (events + weight), 1.0F);
    slope += rate * (gap.slope - slope);
    value += without_spare(clamp_lanes(rate * gap.difference / (slope + 1e-30F), -0.5F, 0.5F));

    // Past 4 deviations the traffic has changed, and the older events say little of it.
    constexpr float trace_events = 256;
    const float error = weight * gap.difference[main_lane];
    trace += error - trace / trace_events;
    mean_square += (error * error - mean_square) * (2 / (events + 2));
    if (trace * trace <= 4 * 4 * (trace_events / 2) * mean_square) return;
    trace = 0;
    events = std::min(events, trace_events);
  }
};

}  // namespace clickodds
