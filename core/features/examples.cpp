#include "core/features/examples.hpp"

#include <algorithm>
#include <cmath>

namespace clickodds {

bool ExampleList::consistent() const {
  const auto is_multiplier = [](float x, float low) { return x >= low && x <= max_multiplier; };
  Cursor end;
  for (const Example& e : examples) {
    if (e.kind > EventKind::click || e.singles > e.size || !is_multiplier(e.weight, 1e-10F) ||
        !is_multiplier(e.upstream_r, 1) || !std::isfinite(e.r) || (e.r != 0 && e.r < 1)) {
      return false;
    }
    end.hash += e.size;
    end.value += e.valued != 0 ? e.size : 0;
    end.stamp += e.stamped() ? 1 : 0;
  }
  return end.hash == features.hashes.size() && end.value == features.values.size() &&
         end.stamp == stamps.size() &&
         std::ranges::all_of(features.values, [](float x) { return std::isfinite(x); });
}

}  // namespace clickodds
