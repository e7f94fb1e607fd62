#include "core/learning/backfill.hpp"

#include <algorithm>

#include "core/base/logistic.hpp"

namespace clickodds {

bool Backfill::is_old(double ts, bool label) {
  constexpr double most_patience = 5000;
  constexpr double clicks_for_a_live_event = 10;
  const bool behind = ts < newest - old_after;
  if (behind && patience > 0) {
    patience -= label ? 1 : 0;
    return true;
  }
  // A time far ahead may be one wrong line, so it earns its patience anew.
  if (behind || ts > newest + old_after) *this = {};
  if (ts > newest) newest = ts;
  patience = std::min(patience + clicks_for_a_live_event, most_patience);
  return false;
}

double Backfill::add(bool is_old, double p, const Target& target) {
  constexpr double remembered = 4000;
  constexpr double forgotten = 1e-3;
  const double q = rescale(p, 1 / target.odds);
  const double weight = std::min(target.weight / target.unit, remembered / 8);
  Tally& own = is_old ? old : live;
  if (target.label) {
    own.seen += weight * (1 - q);
  } else {
    own.due += weight * q;
  }
  const double kept = 1 - (target.label ? weight * (1 - q) : weight * q) / (2 * remembered);
  for (double* sum : {&live.seen, &live.due, &old.seen, &old.due}) *sum *= kept;
  if (!is_old) {
    if (old.seen + old.due < forgotten) live = old = {};
    return 1;
  }
  // A trickle of live events says little, and the level then stays where they had put it.
  const double ratio = (old.seen + 10) / (old.due + 10) * (live.due + 50) / (live.seen + 50);
  // Beyond this it is the label that makes an event late, as when non-clicks wait for a window.
  constexpr double widest = 8;
  return ratio < widest && ratio > 1 / widest ? ratio : 1;
}

}  // namespace clickodds
