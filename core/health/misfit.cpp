#include "core/health/misfit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace clickodds {

// If either count is the right one, the gap between them has a variance of at most u times the
// larger, where u is the variance that was seen for each click. One made-up click steadies u.
bool beyond_chance(const Tally& tally, double variance) {
  // Chance passes this about once in two million looks, and a daemon is looked at without end.
  constexpr double deviations = 5;
  const double u = (variance + 1) / (tally.clicks + 1);
  return std::abs(tally.expected - tally.clicks) >
         deviations * std::sqrt(u * std::max(tally.expected, tally.clicks));
}

std::string how_far_off(double ratio) {
  if (!std::isfinite(ratio)) return "far too high";
  if (ratio >= 2) return fmt::format("{:.1f} times too high", ratio);
  return fmt::format("{:.0f}% too {}", 100 * std::abs(ratio - 1), ratio > 1 ? "high" : "low");
}

std::optional<WrongSlice> worst_slice(std::span<const FieldSlices> fields) {
  // A slice has fewer clicks than the whole to be learned from, so it is allowed twice the error.
  constexpr double tolerance = 0.2;
  // A new value is served blind for a label delay, which must not be all that it is judged by.
  constexpr double enough_clicks = 500;
  std::optional<WrongSlice> worst;
  double widest_gap = 0;
  for (const FieldSlices& field : fields) {
    FieldSlices::Slice all;
    for (const auto& [value, slice] : field.slices) all += slice;
    for (const auto& [value, slice] : field.busiest()) {
      const Tally& tally = slice.tally;
      const double gap = std::abs(tally.expected - tally.clicks);
      const double against_rest = tally.calibration() * (all.tally.clicks - tally.clicks) /
                                  (all.tally.expected - tally.expected);
      const bool like_the_rest = std::abs(against_rest - 1) < tolerance;
      // Where few non-clicks are kept, a slice may lack the ones that would show its variance.
      const double variance =
          std::max(slice.variance, all.variance * tally.clicks / (all.tally.clicks + 1));
      if (gap <= std::max(widest_gap, tolerance * tally.clicks) || like_the_rest ||
          std::max(tally.expected, tally.clicks) < enough_clicks ||
          !beyond_chance(tally, variance)) {
        continue;
      }
      widest_gap = gap;
      worst = {field.field, std::string(value), tally};
    }
  }
  return worst;
}

}  // namespace clickodds
