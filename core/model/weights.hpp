#pragma once

#include <optional>
#include <span>

#include "core/features/examples.hpp"
#include "core/model/amounts.hpp"
#include "core/model/field_lookup.hpp"
#include "core/model/interactions.hpp"
#include "core/model/mix.hpp"

namespace clickodds {

/// Scratch space for scoring one event, which keeps the work on it. It is large.
struct Workspace {
  FieldLookup lookup;
  Pass pass;
  FeatureStore as_bid;
};

/// All that scoring reads, whether it lies in a learner's model or in a copy. It expires when that
/// changes. In each lane, with m a field's prior mean:
///
///     logit = bias + the sum over the fields that are present of m
///                  + the sum over their values of (weight - m) times the scaled x
///                  + the sum over the expected fields that are not of the weight of `(absent)`
struct Weights {
  std::span<const Slot> slots;    ///< The table, and then those of the chosen crosses.
  std::uint32_t shift;            ///< A hash's slot is `hash >> shift`.
  std::span<const Range> ranges;  ///< Empty until a slot has amounts.
  const FieldTable* fields;
  const Interactions* interactions;  ///< Null without them.
  Mix mix;
  std::uint32_t restarts;              ///< In a learner's late copy, its `Forecaster::era`.
  bool bounded;                        ///< See `ModelHead`.
  std::optional<Lanes> bias_variance;  ///< Empty if the precisions mean nothing.

  /// Those of no model: it knows no field and no value.
  static Weights none();

  [[nodiscard]] std::size_t table_size() const { return std::size_t{1} << (32 - shift); }
  /// The same for the values of chosen crosses. They have slots of their own, so that a pair with
  /// millions of values cannot push the others out.
  [[nodiscard]] Weights of_crosses() const {
    Weights crosses = *this;
    crosses.slots = slots.subspan(table_size());
    ++crosses.shift;
    return crosses;
  }

  [[nodiscard]] Range range_at(std::size_t index) const {
    return slots[index].owner.has_amounts == 0 || ranges.empty() ? Range{} : ranges[index];
  }

  // For a feature, which finds nothing in a slot that is another's:
  [[nodiscard]] const Slot& of(std::uint32_t hash) const {
    return slots[hash >> shift].seen_by(hash);
  }
  [[nodiscard]] Range range_of(std::uint32_t hash) const {
    return of(hash).owner.has_amounts == 0 ? Range{} : range_at(hash >> shift);
  }
  /// The x that a feature is scored with.
  [[nodiscard]] float x(const Features& features, std::size_t i) const {
    return bounded ? range_of(features.hashes[i]).bound(features.x(i)) : features.x(i);
  }
  [[nodiscard]] float scaled_x(const Features& features, std::size_t i) const {
    return range_of(features.hashes[i]).scaled(x(features, i));
  }

  /// As served, for each unit of x, and relative to a new value of the field.
  [[nodiscard]] double weight(std::uint32_t hash, FieldNumber field) const;

  /// What a query gets for a field that it lacks.
  [[nodiscard]] Belief absent(FieldNumber field) const;

  // Each lane's logit is its bias and these two. `lookup` must be of these features.
  [[nodiscard]] LaneSums present_sums(const Features& features, const FieldLookup& lookup) const;
  [[nodiscard]] Lanes absent_sums(const FieldLookup& lookup) const;
  /// Both together.
  [[nodiscard]] LaneSums query_sums(const Features& features, const FieldLookup& lookup) const;

  /// Starts to load what scoring will need.
  void prefetch(const Features& features) const;

  /// Every term, given the lanes' logits less their biases. `work.lookup` must be of the features.
  Logits terms(const Features& features, const LaneSums& sums, Workspace& work) const;
  /// Every term of a query.
  Logits terms(const Features& features, Workspace& work) const;
  /// Whether the model has yet to learn one of the values, in a field whose values differ much, as
  /// for a new campaign. `lookup` must be of these features.
  [[nodiscard]] bool is_blind(const Features& features, const FieldLookup& lookup) const;
  /// What a bid for this event would have been told, without its training-only fields.
  Forecast forecast(const Features& features, Workspace& work) const;
};

}  // namespace clickodds
