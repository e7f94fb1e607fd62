#include "core/health/slice_rate.hpp"

#include <algorithm>
#include <cmath>

namespace clickodds {
namespace {

constexpr double large_jump = 3;
constexpr double like_usual = 2;

}  // namespace

SliceRate::Sums& SliceRate::Sums::operator+=(const Sums& b) {
  seen += b.seen;
  base += b.base;
  rows += b.rows;
  clicks += b.clicks;
  negatives += b.negatives;
  return *this;
}

SliceRate::Finding SliceRate::add(const LabelCounts& own, const LabelCounts& all,
                                  std::uint64_t began) {
  if (periods++ == 0) after_clicks = began;
  if (!own.empty()) {
    const float of_clicks = std::min(own.clicks / all.clicks, 1.0F);
    const float of_negatives = std::min(own.negatives / all.negatives, 1.0F);
    since += {all.click_rows * of_clicks * (1 - of_negatives),
              all.click_rows * (1 - of_clicks) * of_negatives,
              own.negative_rows * (1 - of_negatives), own.clicks, own.negatives};
  }
  if (direction != 0) {
    if (!jump_is_over()) return Finding::none;
    direction = 0;
    start_anew();
    return Finding::over;
  }

  constexpr float first_rows = 2;
  // A short-lived slice, such as a connection, may have had a whole flush of clicks by chance.
  constexpr std::uint32_t first_periods = 3;
  constexpr std::uint32_t longest_doubt = 50;
  constexpr double telling_clicks = 150;
  const double due = usual_lift() * since.base;
  const double more = std::max<double>(since.seen, due);
  const double less = std::min<double>(since.seen, due);
  const double tolerance = more < telling_clicks ? like_usual : large_jump;
  const bool is_known = usual.rows >= first_rows && known_periods >= first_periods;
  if (is_known && more > tolerance * less && periods < longest_doubt) {
    direction = find_jump();
    jump_periods = 0;
    return direction != 0 ? Finding::jumped : Finding::none;
  }
  // A busy slice remembers some 20 periods, so that a slow drift is never taken for a jump.
  constexpr float enough_to_fade = 100;
  if (std::max(usual.seen, usual.base) > enough_to_fade) {
    for (float* sum : {&usual.seen, &usual.base, &usual.rows, &usual.clicks, &usual.negatives})
      *sum *= 0.95F;
  }
  usual += since;
  known_periods = std::min(known_periods + periods, first_periods);
  start_anew();
  return Finding::none;
}

// What is due has the relative variance v of the counts that it is made from. Few clicks are near
// normal by their square root, and many by their logarithm.
std::int32_t SliceRate::find_jump() const {
  constexpr double least_gap = 30;  // In clicks. One eager user makes fewer.
  constexpr double deviations = 6;  // Thousands of slices are looked at without end.
  const double seen = since.seen;
  const double due = usual_lift() * since.base;
  if (std::abs(seen - due) < least_gap) return 0;
  const double v = 1 / (usual.seen + 1.0) + 1 / (usual.rows + 1.0) + 1 / (since.rows + 1.0);
  if (seen < due) {
    const bool fell =
        large_jump * seen < due && large_jump * since.clicks < expected(since.negatives);
    return fell && std::sqrt(due) - std::sqrt(seen) > deviations * std::sqrt(1 + due * v) / 2 ? -1
                                                                                              : 0;
  }
  // The sample may have missed the slice's non-clicks, so it is given one more.
  const double ratio = seen / (due + usual_lift() * usual.base / usual.rows);
  const double own_due = expected(since.negatives + usual.negatives / usual.rows);
  const bool rose = ratio > large_jump && since.clicks > large_jump * own_due;
  return rose && std::log(ratio) > deviations * std::sqrt(1 / seen + v) ? 1 : 0;
}

bool SliceRate::jump_is_over() {
  constexpr std::uint32_t patience = 100;  // Then it is the slice's new rate, unless that is none.
  constexpr double dead = 25;
  constexpr std::uint32_t quiet_periods = 4;
  constexpr std::uint32_t gone_periods = 25;
  const double seen = since.seen;
  const double due = usual_lift() * since.base;
  ++jump_periods;
  if (direction < 0 && seen >= std::max(12.0, due / 1.5)) return true;
  const bool still_wrong = direction > 0 ? seen > like_usual * due + 4 : due >= 25;
  if (!still_wrong)
    return direction > 0 ? periods >= quiet_periods : periods >= gone_periods && due < 1;
  if (jump_periods >= patience && dead * seen > due) {
    usual = since;
    return true;
  }
  start_anew();
  return false;
}

}  // namespace clickodds
