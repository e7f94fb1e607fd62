#include "core/features/examples.hpp"

#include <algorithm>
#include <cmath>

namespace clickodds {

bool ExampleList::consistent() const {
  const auto is_multiplier = [](float x, float low) { return x >= low && x <= max_multiplier; };
  Cursor end;
  for (const Example& e : examples) {
    if (e.kind > EventKind::condition || e.singles > e.size || !is_multiplier(e.weight, 1e-10F) ||
        !is_multiplier(e.upstream_r, 1e-20F) || !std::isfinite(e.r) || (e.r != 0 && e.r < 1) ||
        !(e.served_p >= 0 && e.served_p < 1) || !(e.labelled() || e.has(Example::stamp))) {
      return false;
    }
    if (e.has(Example::same_fields) && (e.has(Example::fields) || e.size > end.field)) return false;
    end.hash += e.size;
    end.value += e.has(Example::values) ? e.size : 0;
    end.field += e.has(Example::fields) ? e.size : 0;
    end.stamp += e.has(Example::stamp) ? 1 : 0;
    end.forecast += e.has(Example::forecast) ? 1 : 0;
    end.note += e.note_size;
  }
  return end.hash == features.hashes.size() && end.value == features.values.size() &&
         end.field == features.fields.size() && end.stamp == stamps.size() &&
         end.forecast == forecasts.size() && end.note == notes.size() &&
         std::ranges::all_of(
             forecasts, [&](float r) { return is_multiplier(r, 1); }, &Forecast::r) &&
         std::ranges::all_of(features.values, [](float x) { return std::isfinite(x); });
}

}  // namespace clickodds
