#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/features/names.hpp"
#include "core/health/slice_rate.hpp"

namespace clickodds {

/// The events of some 200 clicks.
struct Period {
  struct Value {
    std::uint32_t hash;
    LabelCounts counts;
  };

  std::uint64_t after_clicks = 0;  ///< How many the model had learned when it began.
  LabelCounts all;
  std::vector<Value> busiest;  ///< Those with 15% of its clicks or non-clicks, once it has ended.
};

/// Follows the click rate of each sender, and of the commonest values of every field.
struct SliceWatch {
  static constexpr std::size_t max_values = 4096;
  static constexpr std::size_t ways = 4;  ///< The places that a value may have.
  static constexpr std::size_t max_senders = 256;

  /// A value keeps its place as the Owner of a slot does. Files hold these bytes as they are.
  struct Value {
    std::uint32_t claim = 0;
    float share = 0;  ///< Of recent periods' non-clicks.
    LabelCounts counts;
    SliceRate rate;
  };

  /// Senders take turns, so one's period goes on until the others have had their share of it.
  struct Sender {
    std::string name;
    LabelCounts counts;
    LabelCounts all;
    SliceRate rate;
  };

  // Each has `max_values` places, or none before the first event.
  std::vector<std::uint32_t> hashes;
  std::vector<Value> values;
  std::vector<Sender> senders;  ///< The last is the one that is sending.

  void make_room() {
    hashes.resize(max_values);
    values.resize(max_values);
  }
  void hear(std::string_view sender, Jumps& jumps);
  /// `from_sender` is false for an event whose label came apart from it. `serial` counts the
  /// events.
  void add(const Features& features, const LabelCounts& event, bool from_sender,
           std::uint64_t serial, Jumps& jumps);
  /// Judges the period, and adds its busiest values to it.
  void end_period(Period& period, const NameList& names, Jumps& jumps);

  /// Values that are rare in the traffic, but have most of the clicks of a period that goes on.
  [[nodiscard]] std::vector<FeatureName> burst(const Period& period, const NameList& names) const;

 private:
  Value* contest_place(std::uint32_t hash, Jumps& jumps);
};

}  // namespace clickodds
