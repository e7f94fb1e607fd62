#pragma once

#include <cstdint>

#include "core/health/jumps.hpp"

namespace clickodds {

/// Tells when the click rate of one slice of the traffic jumps by a factor of three or more, both
/// against its own past and against the rest. The model's p cannot tell, since it soon follows.
///
/// In a period with C clicks and N non-clicks, of which the slice has c and n, its odds over the
/// rest's are the Mantel-Haenszel ratio
///
///     lift = sum of c (N - n) / N   over   sum of (C - c) n / N,
///
/// which does not move when all rates rise and fall together. Files hold these bytes as they are.
struct SliceRate {
  struct Sums {
    float seen = 0;  ///< The lift's numerator, in rows of clicks,
    float base = 0;  ///< and its denominator.
    float rows = 0;  ///< The non-clicks that those rest on.
    float clicks = 0;
    float negatives = 0;

    Sums& operator+=(const Sums& b);
  };

  enum class Finding : std::uint8_t { none, jumped, over };

  Sums usual;  ///< It fades.
  Sums since;  ///< From when it last looked usual or, during a jump, last looked wrong.
  std::uint32_t periods = 0;   ///< In `since`.
  std::int32_t direction = 0;  ///< Of the jump that lasts: 1 up, -1 down, and 0 for none.
  std::uint32_t jump_periods = 0;
  std::uint32_t known_periods = 0;  ///< In `usual`, counted until they are enough.
  std::uint64_t after_clicks = 0;   ///< How many the model had learned when `since` began.

  /// Takes a period, which began after so many learned clicks.
  Finding add(const LabelCounts& own, const LabelCounts& all, std::uint64_t began);

  /// The clicks that so many non-clicks would have brought at the usual rate.
  [[nodiscard]] double expected(double negatives) const {
    return negatives * usual.clicks / usual.negatives;
  }

  void start_anew() {
    since = {};
    periods = 0;
  }

 private:
  [[nodiscard]] double usual_lift() const { return (usual.seen + 1.0) / (usual.base + 1.0); }
  [[nodiscard]] std::int32_t find_jump() const;
  bool jump_is_over();
};

}  // namespace clickodds
