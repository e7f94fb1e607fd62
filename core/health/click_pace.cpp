#include "core/health/click_pace.hpp"

#include <algorithm>
#include <utility>

namespace clickodds {

void ClickPace::add_negative(double share) {
  // Chance does not leave such a gap even in a campaign that has a twentieth of the usual rate.
  constexpr double least_missing = 300;
  constexpr double flushes_missed = 3;
  constexpr double far_faster = 3;
  ++negative_rows;
  since.negatives += share;
  gap += share;
  surplus = std::max(0.0, surplus - far_faster * odds * share);

  const double limit = std::max(least_missing, flushes_missed * flush());
  // However many events a row stands for, it is only one sign that clicks are missing.
  missing = std::min(missing + std::min(odds * share, 1.0), limit);
  stalled |= missing == limit;
}

void ClickPace::add_click() {
  constexpr double credit = 50;  // So a stall is a rate under a fiftieth of the usual one.
  constexpr double remembered_clicks = 10'000;
  constexpr double clicks_for_a_new_rate = 1000;
  constexpr double first_clicks = 20;  // With the next, enough for the odds to within a half.
  constexpr std::uint64_t first_negatives = 1000;

  constexpr double fading = 1 - 1 / remembered_clicks;
  longest_gap = std::max(longest_gap * fading, std::exchange(gap, 0));
  widest_surplus = std::max(widest_surplus * fading, ++surplus);
  ++since.clicks;
  missing = std::max(0.0, missing - credit);
  if (missing > 0 && since.clicks < clicks_for_a_new_rate) return;

  if (missing > 0) {
    usual = since;
  } else if (!stalled) {
    usual = {usual.negatives + since.negatives, usual.clicks + since.clicks};
  }
  if (usual.clicks > remembered_clicks) usual = {usual.negatives / 2, usual.clicks / 2};
  if (usual.clicks >= first_clicks && negative_rows >= first_negatives) odds = usual.odds();
  since = {};
  missing = 0;
  stalled = false;
}

}  // namespace clickodds
