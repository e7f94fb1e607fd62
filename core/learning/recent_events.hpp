#pragma once

#include <utility>

#include "core/base/random.hpp"
#include "core/features/examples.hpp"

namespace clickodds {

/// A sample of the events that were learned lately. It tells what a change of features would do to
/// the mean p, which the weights alone cannot.
struct RecentEvents {
  /// The sample is one to two halves. One gives the mean effect of a strong field to about 1%.
  static constexpr std::uint64_t half_events = 16'384;
  static constexpr std::size_t half_bytes = 2 << 20;

  ExampleList older;
  ExampleList newer;
  /// So many more are all taken, because the sample is short or lacks features that are now in use.
  std::uint64_t owed = 2 * half_events;

  /// `serial` counts the events learned.
  void offer(const ExampleView& view, std::uint64_t serial) {
    // 1 in 4 costs learning little, and still tells of the last thousand events.
    if (owed == 0 && !is_one_in(4, serial)) return;
    owed -= owed > 0 ? 1 : 0;
    if (newer.examples.size() == half_events || newer.bytes() >= half_bytes) {
      std::swap(older, newer);
      newer.clear();
    }
    newer.add(ExampleView{view.example, view.features});
  }

  void renew() { owed = 2 * half_events; }

  [[nodiscard]] std::size_t size() const { return older.examples.size() + newer.examples.size(); }

  void for_each(auto visit) const {
    for (const ExampleList* list : {&older, &newer}) {
      for (ExampleList::Cursor at; list->has(at);) visit(list->next(at));
    }
  }
};

}  // namespace clickodds
