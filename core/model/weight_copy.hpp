#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/base/huge_array.hpp"
#include "core/features/settings.hpp"
#include "core/model/weights.hpp"

namespace clickodds {

/// What a copy needs in order to go from one version of a model to another, or from nothing.
struct WeightUpdate {
  std::optional<FeatureSettings> features;  ///< Given when the update starts from nothing.
  std::optional<NameSet> fields;            ///< Those that training has seen, when there are more.
  double time = 0;                          ///< When the learner had this version: Unix seconds.
  std::uint64_t version = 0;
  double r = 1;
  bool warm = false;
  Mix mix;
  std::uint32_t restarts = 0;
  bool bounded = true;
  std::optional<Lanes> bias_variance;
  FieldTable::Contents field_table;

  std::vector<std::uint32_t> indexes;  ///< Of the slots that have changed.
  std::vector<Slot> slots;
  std::vector<Range> ranges;  ///< One for each of those that has amounts.
  std::optional<InteractionsUpdate> interactions;
  /// For a follower of all models: an update for each of the others. One that is missing has been
  /// deleted. They all start from nothing if this one does.
  std::vector<WeightUpdate> named;
  std::string name;  ///< Of one of those.

  /// Adds the mix, the fields, and these slots as they are in `from`.
  void fill(const Weights& from, std::vector<std::uint32_t> changed);
  /// Whether its parts agree, are finite, and suit a model with these settings.
  [[nodiscard]] bool fits(const FeatureSettings& settings) const;
};

/// The slots in which `weights` differ from `base`, which must be as large; or, without a base,
/// those that are in use.
std::vector<std::uint32_t> differing_slots(const Weights& weights, const Weights* base = nullptr);

/// All that scoring needs of a model. It keeps whole slots, because the priors and the shares
/// change with every event, and a table of served weights would change in every place.
class WeightCopy {
 public:
  /// Of a model that has learned nothing.
  explicit WeightCopy(const FeatureSettings& settings);

  [[nodiscard]] std::size_t size() const { return slots_.size(); }
  /// They score exactly as those that were copied.
  [[nodiscard]] Weights weights() const;

  /// Whether the update, whose settings must be valid, can be applied.
  [[nodiscard]] bool takes(const WeightUpdate& update) const {
    return update.fits(update.features ? *update.features : shape_);
  }
  /// An update that starts from nothing empties the copy first.
  void apply(const WeightUpdate& update);
  /// The same without an update between: it takes these slots, and all else, as they are in `from`.
  void take(const Weights& from, std::span<const std::uint32_t> changed);

 private:
  FeatureSettings shape_;  ///< Those that decide which tables it has.
  HugeArray<Slot> slots_;
  HugeArray<Range> ranges_;
  FieldTable fields_;
  std::unique_ptr<Interactions> interactions_;
  Mix mix_;
  std::uint32_t restarts_ = 0;
  bool bounded_ = true;
  std::optional<Lanes> bias_variance_;
};

}  // namespace clickodds
