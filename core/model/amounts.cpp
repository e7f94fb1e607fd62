#include "core/model/amounts.hpp"

#include <bit>
#include <cmath>
#include <utility>

namespace clickodds {
namespace {

/// So that a weight, which goes as 1 / width, stays finite and stands out from the rounding of x.
float least_width(const Range& range) {
  return std::max(std::abs(range.low) * 0x1p-16F, 1e-20F);
}

}  // namespace

bool AmountHistory::take(float x, Range& range, std::uint64_t update, bool is_number) {
  // Even a heavy tail seldom beats its record by this factor.
  constexpr float far = 4;
  // When over 8 of the last 64 or so lie that far out, it is the field that has changed.
  constexpr float remembered = 64;
  constexpr float common = 8;
  // Such as a 0 for a year that is not known. A range that took it in would have no room for the
  // rest.
  const bool is_far_below = far * std::abs(x) < std::abs(range.origin()) &&
                            range.reach() > 2 * least_width(range) &&
                            std::abs(range.scaled(x)) > 2 * far;
  const bool is_far = range.known() && (std::abs(x) > far * range.largest() || is_far_below);
  outliers = without_dust(outliers + ((is_far ? 1.0F : 0.0F) - outliers / remembered));
  const bool accepted = !is_far || outliers > common;
  if (accepted) {
    range = {std::min(range.low, x), std::max(range.high, x)};
    recent_reach = std::max(recent_reach, std::abs(x));
  }

  // An outlier that was let in, or a unit that has shrunk, is forgotten at the end of a period.
  // Periods double in length, from 64 amounts up to 4,096.
  ++count;
  if (count >= 64 && (std::has_single_bit(count) || count % 4096 == 0)) {
    const float reach = std::max(std::exchange(recent_reach, 0), 1e-20F);
    if (range.largest() > far * far * reach) {
      range = {std::max(range.low, -reach), std::min(range.high, reach)};
      mean = std::clamp<double>(mean, range.low, range.high);
    }
  }

  range.high = std::max(range.high, range.low + least_width(range));

  // A mean over this many events is steady, and still follows a change within seconds.
  constexpr double most_events = 1024;
  // Two features of one event may share a slot, and then no update lies between them.
  const double gap = count == 1 || is_number ? 1 : std::max<double>(update - last_update, 1);
  const double events = std::min(static_cast<double>(count) * gap, most_events);
  last_update = update;
  if (count == 1 && is_number) mean = x;
  mean += (range.bound(x) - mean * gap) / (events + gap);
  return accepted;
}

void widen_reach(Slot& slot, float factor, const Prior& prior) {
  for (std::size_t k = 0; k < lane_count; ++k) {
    const float own = slot.evidence[k] - slot.information[k] * prior.mean[k];
    slot.information[k] = slot.information[k] / factor / factor;
    slot.evidence[k] = own / factor + slot.information[k] * prior.mean[k];
  }
}

}  // namespace clickodds
