#pragma once

#include <deque>

#include "core/health/slice_watch.hpp"

namespace clickodds {

/// Tells when the click rate of all traffic steps up or down by a factor of 1.7 or more. A daily
/// cycle is too slow for it, and it passes over a step that one busy value accounts for.
struct RateStep {
  std::deque<Period> periods;  ///< The latest, oldest first.

  // While a step lasts:
  double odds_before = 0;
  double odds_after = 0;
  std::uint32_t lasted = 0;  ///< In periods, like the next.
  std::uint32_t mended_for = 0;

  void add(Period period, Jumps& jumps);

 private:
  void find_step(Jumps& jumps);
};

}  // namespace clickodds
