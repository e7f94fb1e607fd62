#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/features/event.hpp"

namespace clickodds {

/// Candidates to be scored together. An item's field overrides a shared one.
struct BatchQuery {
  static constexpr std::size_t max_items = 10'000;
  /// Crosses included. It bounds how long the learner waits, and other queries behind that.
  static constexpr std::size_t max_features = 2'000'000;

  std::vector<Term> shared;
  std::vector<Term> terms;        ///< Of all items, end to end.
  std::vector<std::size_t> ends;  ///< Where each item's terms end.

  [[nodiscard]] std::span<const Term> item(std::size_t i) const {
    return std::span(terms).first(ends[i]).subspan(i == 0 ? 0 : ends[i - 1]);
  }
};

/// The same, for a caller that holds its items in another form and need not copy them all first.
struct BatchView {
  std::span<const Term> shared;
  std::size_t size = 0;
  /// The terms may expire at the next call, but their text must last for the query.
  std::function<std::span<const Term>(std::size_t)> item_at;
};

}  // namespace clickodds
