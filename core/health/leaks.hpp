#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/features/names.hpp"
#include "core/model/field_table.hpp"

namespace clickodds {

/// Leaves out a field that gives the label away, because only clicks have it or only clicks lack
/// it. A model that learned from one would expect no clicks of a query, which is like a non-click.
///
/// A field that is new to the model is not learned until a non-click has had it. One that the model
/// knows is left out once 30 clicks have given it away, with other non-clicks between them.
struct Leaks {
  struct Suspect {
    FieldId id = no_field;
    bool clicks_have_it = true;
    bool left_out = false;
    std::int32_t evidence = 0;
    std::uint32_t idle_clicks = 0;  ///< Since one last gave it away.
    std::uint64_t clicks = 0;       ///< Those that have.
    std::string field;              ///< Its name, from when it is sure enough to be reported.

    // What the model made of lacking it, before the suspicion. While every event lacks it, that is
    // held still, or it would take over the level of p from the bias.
    Slot absent{};
    MeanEffect effect;
  };

  std::vector<Suspect> suspects;
  std::vector<FieldId> of_a_negative;  ///< The fields of a recent non-click.
  std::uint64_t negatives = 0;
  bool after_negative = false;

  /// Takes a labelled event, and leaves the features to learn. They expire at the next call.
  void screen(Features& features, bool label, FieldTable& known, const NameList& names);

  FeatureStore rest;  ///< Scratch.

 private:
  void take_negative(std::span<const FieldId> fields);
  void find_suspects(std::span<const FieldId> fields, const FieldTable& known);
  void take_click(std::span<const FieldId> fields, const NameList& names);
};

}  // namespace clickodds
