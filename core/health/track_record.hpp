#pragma once

#include <cstddef>
#include <vector>

#include "core/quality/quality.hpp"

namespace clickodds {

/// How the served p has fared over the last 4,000 clicks or so, and whether it is wrong.
///
/// Sound traffic is lumpy: clicks come in flushes, and a new campaign is served blind for a while.
/// So the record is kept in stretches, and a fault counts only if they agree on it.
struct TrackRecord {
  static constexpr double clicks_per_stretch = 250;
  static constexpr std::size_t max_stretches = 16;

  struct Stretch {
    Tally tally;
    double loss = 0;
    double variance = 0;  ///< The sum of squared errors.
    // Without the events' own weights, which say nothing of how much has been seen:
    double click_rows = 0;
    double expected_rows = 0;
    double negative_rows = 0;

    Stretch& operator+=(const Stretch& b);
    [[nodiscard]] double normalized_entropy() const;
  };

  std::vector<Stretch> stretches = std::vector<Stretch>(1);  ///< Oldest first. The last is open.

  /// `weight` is the number of original events that this one stands for, and `share` the part of
  /// that which is due to sampling.
  void add(double p, bool label, double weight, double share);

  /// Drops the last 250 to 500 clicks.
  void forget_latest();

  [[nodiscard]] Stretch total() const;
  [[nodiscard]] bool full() const { return stretches.size() > max_stretches; }

  /// Whether p has been over 10% too high or too low, beyond chance.
  [[nodiscard]] bool miscalibrated() const;
  /// Whether giving every event the click rate would have been clearly better. `flush` is how many
  /// clicks the feed sends at once.
  [[nodiscard]] bool worse_than_constant(double flush) const;
  /// Whether many clicks were expected, and none came.
  [[nodiscard]] bool without_clicks() const;
  /// Whether there has long been nothing but clicks.
  [[nodiscard]] bool only_clicks() const;
};

}  // namespace clickodds
