#pragma once

#include <vector>

#include "core/base/random.hpp"
#include "core/features/examples.hpp"

namespace clickodds {

/// Events that the guard has set aside. When it is over its budget it samples them, which keeps
/// the totals that they stand for, so a period of any length fits.
struct Pool {
  static constexpr std::size_t budget_bytes = 64 << 20;

  ExampleList list;
  std::uint64_t lines = 0;               ///< Those received that its events are counted for.
  std::array<double, 2> thinning{1, 1};  ///< 1 in so many of each label is kept.
  Random random;

  [[nodiscard]] std::size_t size() const { return list.examples.size(); }

  /// Adds the event, unless it is sampled out.
  void add(ExampleView view);
  /// Moves the events of another pool to this one.
  void take_all(Pool& other);
  /// Keeps half of the commoner label's events, at twice the weight.
  void halve();

  /// Views of the events in a random order. They expire when the pool changes.
  std::vector<ExampleList::Cursor> shuffled();
  /// The features of up to so many events, evenly spread.
  [[nodiscard]] std::vector<Features> some(std::size_t count) const;

  void clear() {
    list.clear();
    lines = 0;
    thinning = {1, 1};
  }
};

}  // namespace clickodds
