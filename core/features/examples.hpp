#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/features/event.hpp"
#include "core/features/features.hpp"

namespace clickodds {

/// The most fields whose calibration can be monitored at once.
inline constexpr std::size_t max_monitored = 6;

/// An event after hashing, less its features. Files hold these bytes as they are.
struct Example {
  std::uint32_t size = 0;
  std::uint32_t singles = 0;
  float weight = 1;
  float upstream_r = 1;
  float r = 0;  ///< The rate that it was sampled at here, or 0 until it has been.
  EventKind kind = EventKind::negative;
  std::uint8_t valued = 0;                           ///< 1 when its features have values.
  std::array<std::uint8_t, max_monitored> slices{};  ///< Its value of each monitored field.

  [[nodiscard]] bool label() const { return kind == EventKind::positive; }
  [[nodiscard]] bool stamped() const { return kind > EventKind::positive; }
};

/// What joins an impression to its click.
struct Stamp {
  std::uint64_t id = 0;
  double ts = 0;     ///< The event's own time, or NaN.
  double clock = 0;  ///< The join clock when it arrived.
};

struct ExampleView {
  Example example;
  Features features;
  Stamp stamp;  ///< For an impression or a click.
};

/// Starts to load the spare capacity that will be filled a few steps from now, when each adds
/// `step` elements. Another thread used it last, and a store that waits holds up all later ones.
template <class T>
void prefetch_past_end(const std::vector<T>& list, std::size_t step) {
  constexpr std::size_t per_line = std::max<std::size_t>(64 / sizeof(T), 1);
  const std::size_t begin = list.size() + 8 * per_line;
  const std::size_t end = std::min({begin + step, begin + 8 * per_line, list.capacity()});
  for (std::size_t i = begin; i < end; i += per_line) __builtin_prefetch(list.data() + i, 1);
}

/// Examples, end to end in a few arrays, so that adding one allocates nothing once it has grown.
struct ExampleList {
  /// A place in a list. It stays good while the list is only added to.
  struct Cursor {
    std::uint64_t example = 0;
    std::uint64_t hash = 0;
    std::uint64_t value = 0;
    std::uint64_t stamp = 0;
  };

  std::vector<Example> examples;
  FeatureStore features;
  std::vector<Stamp> stamps;

  /// The caller fills in the rest of the example, and adds the stamp of one that is `stamped`.
  Example& add(const Features& more) {
    features.append(more);
    prefetch_past_end(features.hashes, more.hashes.size());
    prefetch_past_end(examples, 1);
    Example& example = examples.emplace_back();
    example.size = static_cast<std::uint32_t>(more.hashes.size());
    example.singles = static_cast<std::uint32_t>(more.singles);
    example.valued = more.values.empty() ? 0 : 1;
    return example;
  }

  /// Copies an example of another list.
  void add(const ExampleView& view) {
    add(view.features) = view.example;
    if (view.example.stamped()) stamps.push_back(view.stamp);
  }

  [[nodiscard]] bool has(const Cursor& cursor) const { return cursor.example < examples.size(); }

  /// The example at the cursor, which moves past it. The view expires when the list changes.
  ExampleView next(Cursor& cursor) const {
    const Example& example = examples[cursor.example++];
    const std::size_t values = example.valued != 0 ? example.size : 0;
    Features view{std::span(features.hashes).subspan(cursor.hash, example.size),
                  std::span(features.values).subspan(cursor.value, values), example.singles};
    cursor.hash += example.size;
    constexpr std::size_t lead = 64;  // One small event is over before memory has answered.
    if (cursor.hash + lead + example.size <= features.hashes.size())
      view.upcoming = features.hashes.data() + cursor.hash + lead;
    cursor.value += values;
    return {example, view, example.stamped() ? stamps[cursor.stamp++] : Stamp{}};
  }

  /// Whether the arrays agree and the numbers are in range, for a list that was read from a file.
  [[nodiscard]] bool consistent() const;

  [[nodiscard]] std::size_t bytes() const {
    return std::span(examples).size_bytes() + std::span(features.hashes).size_bytes() +
           std::span(features.values).size_bytes() + std::span(stamps).size_bytes();
  }

  void clear() {
    examples.clear();
    features.clear();
    stamps.clear();
  }
};

}  // namespace clickodds
