#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/base/prefetch.hpp"
#include "core/features/event.hpp"
#include "core/features/features.hpp"

namespace clickodds {

/// An event after hashing, less its features. Files hold these bytes as they are.
struct Example {
  enum Part : std::uint8_t {
    // What else a list holds for it:
    values = 1,
    fields = 2,
    stamp = 4,
    forecast = 8,
    same_fields = 64,  ///< Its fields are the last that the list holds before it.
    // Marks:
    doubted = 16,      ///< Its time lay ahead of the others'.
    provisional = 32,  ///< It is learned twice, and its line is counted the other time.
    repeat = 128,      ///< It has come before. See Repeats.
  };

  std::uint32_t size = 0;
  std::uint32_t singles = 0;
  float weight = 1;
  float upstream_r = 1;
  float r = 0;         ///< The rate that it was sampled at here, or 0 until it has been.
  float served_p = 0;  ///< The p that was bid on, or 0 if the sender did not say.
  EventKind kind = EventKind::negative;
  std::uint8_t parts = 0;
  std::uint16_t note_size = 0;

  [[nodiscard]] bool label() const { return kind == EventKind::positive; }
  [[nodiscard]] bool labelled() const { return kind <= EventKind::positive; }
  [[nodiscard]] bool has(Part part) const { return (parts & part) != 0; }
  /// How many events it stands for, now that it has been sampled.
  [[nodiscard]] double share() const { return label() ? 1 : double{upstream_r} * r; }
  /// The lines received that it is counted for.
  [[nodiscard]] std::uint64_t lines() const { return has(provisional) ? 0 : 1; }
};

/// When an event happened, and what joins an impression to its click.
struct Stamp {
  std::uint64_t id = 0;
  double ts = 0;     ///< The event's own time, or NaN.
  double clock = 0;  ///< The join clock when it arrived.
};

/// What a model said of an event before it could have known the label.
struct Forecast {
  /// For `era`: it says what was served, but must not teach the combiner.
  static constexpr std::uint16_t no_judge = UINT16_MAX;

  std::array<float, 5> terms{};  ///< The logit of each lane, and the terms for interactions.
  float z = 0;                   ///< The logit that it served.
  std::uint16_t era = 0;         ///< See `Forecaster::era`.
  std::uint16_t blind = 0;       ///< 1 if the model lacked a strong value: see `Weights::is_blind`.
  float r = 1;                   ///< 1 in so many non-clicks has a forecast.
};

struct ExampleView {
  Example example;
  Features features;
  const Stamp* stamp = nullptr;  ///< Every impression and click has one.
  const Forecast* forecast = nullptr;
  std::string_view note;  ///< Its values of the monitored fields: see slices.hpp.

  /// Whether this labelled event is an impression whose window has ended.
  [[nodiscard]] bool was_joined() const { return stamp != nullptr && stamp->id != 0; }
};

/// Examples, end to end in a few arrays, so that adding one allocates nothing once it has grown.
struct ExampleList {
  /// A place in a list. It stays good while the list is only added to.
  struct Cursor {
    std::uint64_t example = 0;
    std::uint64_t hash = 0;
    std::uint64_t value = 0;
    std::uint64_t field = 0;
    std::uint64_t stamp = 0;
    std::uint64_t forecast = 0;
    std::uint64_t note = 0;
  };

  /// Of `Features::upcoming`. Memory has answered by the time that so many features are learned.
  static constexpr std::size_t lead = 96;

  std::vector<Example> examples;
  FeatureStore features;
  std::vector<Stamp> stamps;
  std::vector<Forecast> forecasts;
  std::string notes;

  /// The caller fills in the rest of the example.
  Example& add(const Features& more) {
    const auto append = [](auto& array, auto part) {
      array.insert(array.end(), part.begin(), part.end());
      prefetch_room(array, part.size());
    };
    const std::size_t count = more.fields.size();
    const bool repeats_fields = count != 0 && count <= features.fields.size() &&
                                same_ids(std::span(features.fields).last(count), more.fields);
    append(features.hashes, more.hashes);
    append(features.values, more.values);
    if (!repeats_fields) append(features.fields, more.fields);
    prefetch_room(examples, 1);
    Example& example = examples.emplace_back();
    example.size = static_cast<std::uint32_t>(more.hashes.size());
    example.singles = static_cast<std::uint32_t>(more.singles);
    example.parts = more.values.empty() ? 0 : Example::values;
    if (count != 0) example.parts |= repeats_fields ? Example::same_fields : Example::fields;
    return example;
  }

  // Each adds to the last example.
  void attach(const Stamp& stamp) {
    prefetch_room(stamps, 1);
    stamps.emplace_back(stamp.id, stamp.ts, stamp.clock);  // Copying a new one whole would stall.
    examples.back().parts |= Example::stamp;
  }
  void attach(const Forecast& forecast) {
    prefetch_room(forecasts, 1);
    forecasts.push_back(forecast);
    examples.back().parts |= Example::forecast;
  }
  void attach(std::string_view note) {
    notes += note;
    examples.back().note_size += note.size();
  }

  /// Copies an example of another list, with the view's features, which need not be those it had.
  void add(const ExampleView& view) {
    Example& example = add(view.features);
    const std::uint8_t parts = example.parts;
    example = view.example;
    example.size = static_cast<std::uint32_t>(view.features.hashes.size());
    example.singles = static_cast<std::uint32_t>(view.features.singles);
    example.parts =
        parts | (view.example.parts & (Example::doubted | Example::provisional | Example::repeat));
    example.note_size = 0;
    if (view.stamp != nullptr) attach(*view.stamp);
    if (view.forecast != nullptr) attach(*view.forecast);
    if (!view.note.empty()) attach(view.note);
  }

  [[nodiscard]] bool has(const Cursor& cursor) const { return cursor.example < examples.size(); }

  /// The example at the cursor, which moves past it. The view expires when the list changes.
  ExampleView next(Cursor& cursor) const { return next(cursor, features); }

  /// Here and below, `store` is the list's features, wherever they are kept: see `Batch::like`.
  ExampleView next(Cursor& cursor, const FeatureStore& store) const {
    const Example& example = examples[cursor.example++];
    const auto take = [](const auto& array, std::uint64_t& at, std::size_t count) {
      return std::span(array).subspan(std::exchange(at, at + count), count);
    };
    const auto next_if = [&](Example::Part part, const auto& array, std::uint64_t& at) {
      return example.has(part) ? &array[at++] : nullptr;
    };
    const std::span hashes = take(store.hashes, cursor.hash, example.size);
    if (example.has(Example::same_fields)) cursor.field -= example.size;
    const bool has_fields = example.has(Example::fields) || example.has(Example::same_fields);
    const std::span fields = take(store.fields, cursor.field, has_fields ? example.size : 0);
    const bool has_upcoming = cursor.hash + lead <= store.hashes.size();
    return {
        example,
        {hashes, take(store.values, cursor.value, example.has(Example::values) ? example.size : 0),
         example.singles, fields, has_upcoming ? hashes.data() + lead : nullptr},
        next_if(Example::stamp, stamps, cursor.stamp),
        next_if(Example::forecast, forecasts, cursor.forecast),
        {take(notes, cursor.note, example.note_size).data(), example.note_size}};
  }

  /// The hashes that are too near the start to be upcoming for any example.
  static Features first_upcoming(const FeatureStore& store) {
    return {std::span(store.hashes).first(std::min(lead, store.hashes.size()))};
  }

  /// Starts to load what lies a few examples past the cursor, which was written long ago or by
  /// another thread. They are taken to be `like` this one.
  void prefetch_past(const Cursor& cursor, const Example& like, const FeatureStore& store) const {
    const auto ahead = [](const auto& array, std::size_t at, std::size_t count) {
      prefetch_ahead<16>(array.data(), at, count, array.size());
    };
    ahead(examples, cursor.example, 1);
    ahead(store.hashes, cursor.hash, like.size);
    if (like.has(Example::stamp)) ahead(stamps, cursor.stamp, 1);
    if (like.has(Example::forecast)) ahead(forecasts, cursor.forecast, 1);
    if (like.has(Example::values)) ahead(store.values, cursor.value, like.size);
    if (like.has(Example::fields)) ahead(store.fields, cursor.field, like.size);
  }

  /// Whether the arrays agree and the numbers are in range, for a list that was read from a file.
  [[nodiscard]] bool consistent() const;

  [[nodiscard]] std::size_t bytes() const {
    return std::span(examples).size_bytes() + std::span(features.hashes).size_bytes() +
           std::span(features.values).size_bytes() + std::span(features.fields).size_bytes() +
           std::span(stamps).size_bytes() + std::span(forecasts).size_bytes() + notes.size();
  }

  void clear() {
    examples.clear();
    features.clear();
    stamps.clear();
    forecasts.clear();
    notes.clear();
  }

 private:
  /// For `count` more elements. A store that waits for memory holds up all later ones.
  static void prefetch_room(const auto& array, std::size_t count) {
    prefetch_ahead<8>(array.data(), array.size(), count, array.capacity());
  }
};

}  // namespace clickodds
