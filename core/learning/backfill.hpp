#pragma once

#include "core/model/optimizer.hpp"

namespace clickodds {

/// Keeps old events that come beside live ones from moving the level of p, since bids are for
/// today. An event is old if its time is over a day before the newest. With q the model's
/// probability for each event, the odds of either kind are these times what the model says:
///
///     the sum over its clicks of (1 - q)   over   the sum over its non-clicks of q
///
/// An old event is learned as if sampling had multiplied its odds by the ratio of the two. So it
/// still teaches what its values do.
struct Backfill {
  static constexpr double old_after = 86'400;  ///< Seconds.

  struct Tally {
    double seen = 0;
    double due = 0;
  };

  double newest = 0;
  /// How many more old clicks may come without a live event. Then the old ones are the feed.
  double patience = 0;
  Tally live;  ///< Both fade, and are empty unless old events have come lately.
  Tally old;

  /// Takes each event's time, which is NaN for one that has none.
  bool is_old(double ts, bool label);
  [[nodiscard]] bool going_on() const { return old.seen + old.due > 0; }
  /// Takes an event that is old, or any while it is `going_on`. Returns the ratio for it.
  double add(bool is_old, double p, const Target& target);
};

}  // namespace clickodds
