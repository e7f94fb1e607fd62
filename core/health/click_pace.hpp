#pragma once

#include <algorithm>
#include <cstdint>

namespace clickodds {

/// Tells when clicks have all but stopped, by the feed's own earlier rate. The model's p cannot
/// tell: unless the guard holds, it follows the clicks down, and is soon right about a broken feed.
struct ClickPace {
  /// Events before sampling, whatever their weights.
  struct Span {
    double negatives = 0;
    double clicks = 0;

    [[nodiscard]] double odds() const { return clicks / negatives; }
  };

  Span usual;  ///< It fades.
  Span since;  ///< From when clicks last kept pace.
  std::uint64_t negative_rows = 0;
  double odds = 0;     ///< The usual ones, or 0 until they are known.
  double missing = 0;  ///< Clicks that were due, less a generous credit for each that came.
  bool stalled = false;

  // A feed that flushes has long gaps, each followed by as many clicks as it lacked.
  double gap = 0;      ///< Non-clicks since the last click.
  double surplus = 0;  ///< Clicks that have just come far faster than usual.
  double longest_gap = 0;
  double widest_surplus = 0;

  /// `share` is how many non-clicks a kept one stands for.
  void add(bool label, double share) { label ? add_click() : add_negative(share); }

  /// The clicks that the usual rate would have brought in `since`.
  [[nodiscard]] double due() const { return odds * since.negatives; }
  /// How many clicks the feed keeps back and then sends at once. Chance alone makes that a few.
  [[nodiscard]] double flush() const { return std::min(widest_surplus, longest_gap * odds); }

 private:
  void add_click();
  void add_negative(double share);
};

}  // namespace clickodds
