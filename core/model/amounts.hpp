#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/model/slot.hpp"

namespace clickodds {

/// The amounts that a weight was learned from. It takes in 0, which is what an absent one is,
/// unless it is of a `--numeric` field's number.
struct Range {
  float low = 0;
  float high = 0;

  /// False for a feature that has only ever been 1, as a category is.
  [[nodiscard]] bool known() const { return low != high; }
  [[nodiscard]] bool sound() const { return low <= high && std::isfinite(high - low); }
  /// Its point that is nearest to 0, and how far it reaches from there.
  [[nodiscard]] float origin() const { return std::clamp(0.0F, low, high); }
  [[nodiscard]] float reach() const { return std::max(origin() - low, high - origin()); }
  [[nodiscard]] float largest() const { return std::max(-low, high); }
  [[nodiscard]] float scale() const { return known() ? reach() : 1; }
  /// What a slot's weight is multiplied by, so that it does not depend on the unit.
  [[nodiscard]] float scaled(float x) const { return (x - origin()) / scale(); }

  /// The x that is scored. A straight line says little of what lies far beyond its data, but new
  /// events are expected to reach a little further than old ones.
  [[nodiscard]] float bound(float x) const {
    // What has only ever been 1 may well come twice, as a word does.
    if (!known()) return std::clamp(x, -2.0F, 2.0F);
    const float margin = (high - low) / 8;
    return std::clamp(x, low - margin, high + margin);
  }

  bool operator==(const Range&) const = default;
};

/// What learning remembers of one feature that has amounts, beside its Range.
struct AmountHistory {
  std::uint64_t count = 0;
  std::uint64_t last_update = 0;  ///< The model's count of updates when it last came.
  double mean = 0;                ///< Over recent events.
  float recent_reach = 0;
  float outliers = 16;  ///< A fading count. It starts high, since a first range is only a guess.

  /// Takes the next x, and moves the range to hold it. False for an outlier, which moves nothing.
  /// The events that lacked it count as 0 in the mean, unless it `is_number` of a field.
  bool take(float x, Range& range, std::uint64_t update, bool is_number);
};

/// Makes a slot's weight fit a range whose reach has become `factor` times as large. What the
/// events said stays, and so a weight that suited small amounts gives way to the prior at the new
/// scale.
void widen_reach(Slot& slot, float factor, const Prior& prior);

}  // namespace clickodds
