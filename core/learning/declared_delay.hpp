#pragma once

#include <cstdint>
#include <span>

#include "core/model/past.hpp"

namespace clickodds {

/// From this example of a batch on, labels are so many seconds late.
struct DelayChange {
  std::uint64_t example = 0;
  double seconds = 0;
};

/// Follows the `label_delay` that events declare. The first is believed at once. Another must be
/// said by many events in a row, because each change starts the late copy of the weights afresh.
class DeclaredDelay {
 public:
  /// Takes an event's delay. True if that is the one to use from now on, and was not before.
  bool changes_to(float seconds) {
    constexpr std::uint32_t enough = 1000;
    agreeing_ = seconds == last_ ? agreeing_ + 1 : 1;
    last_ = seconds;
    if (seconds == believed_ || (believed_ != 0 && agreeing_ < enough)) return false;
    believed_ = seconds;
    return true;
  }

 private:
  float believed_ = 0;
  float last_ = 0;
  std::uint64_t agreeing_ = 0;
};

/// Takes the changes that are due at this example off the list, and puts them in force.
inline void follow_delay_changes(std::span<const DelayChange>& changes, std::uint64_t example,
                                 LabelDelay& delay) {
  for (; !changes.empty() && changes.front().example <= example; changes = changes.subspan(1))
    delay = {changes.front().seconds, /*in_seconds=*/true};
}

}  // namespace clickodds
