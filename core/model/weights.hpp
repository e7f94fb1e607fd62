#pragma once

#include <cfloat>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "core/base/huge_array.hpp"
#include "core/features/examples.hpp"
#include "core/features/settings.hpp"
#include "core/model/amounts.hpp"
#include "core/model/interactions.hpp"
#include "core/model/mix.hpp"
#include "core/model/owners.hpp"

namespace clickodds {

/// All that scoring reads, whether it lies in a learner's model or in a copy. It expires when that
/// changes.
struct Weights {
  const Lanes* lanes;
  std::uint32_t stride;  ///< From one slot's lanes to the next one's.
  std::uint32_t shift;
  std::span<const Range> ranges;     ///< Empty while every x has been 1.
  const Interactions* interactions;  ///< Null without them.
  Mix mix;
  std::uint32_t restarts;
  bool bounded;  ///< See `ModelHead`.
  Owners owners;
  /// Laid out like the lanes, with 0 for a weight that is still at its prior. Null if not known.
  const Lanes* variances = nullptr;
  Lanes bias_variance{};

  [[nodiscard]] std::size_t size() const { return std::size_t{1} << (32 - shift); }
  [[nodiscard]] const Lanes& at(std::size_t index) const { return lanes[index * stride]; }
  [[nodiscard]] Lanes variance_at(std::size_t index) const {
    return variances == nullptr ? Lanes{} : variances[index * stride];
  }
  [[nodiscard]] Range range_at(std::size_t index) const {
    return ranges.empty() ? Range{} : ranges[index];
  }

  // The same for a feature, which finds nothing in a slot that is another's.
  [[nodiscard]] bool has(std::uint32_t hash) const { return owners.match(at(hash >> shift), hash); }
  [[nodiscard]] const Lanes& of(std::uint32_t hash) const {
    return owners.seen_by(at(hash >> shift), hash);
  }
  [[nodiscard]] Lanes variance_of(std::uint32_t hash) const {
    return has(hash) ? variance_at(hash >> shift) : Lanes{};
  }
  [[nodiscard]] Range range_of(std::uint32_t hash) const {
    return !ranges.empty() && has(hash) ? ranges[hash >> shift] : Range{};
  }

  [[nodiscard]] double weight(std::uint32_t hash) const {
    const double w = mix.of_lanes(widen(of(hash)));
    return std::abs(w) < FLT_MIN ? 0 : w;  // An owner's tag alone is no weight.
  }
  /// The x that a feature is scored with.
  [[nodiscard]] float x(const Features& features, std::size_t i) const {
    return bounded ? range_of(features.hashes[i]).bound(features.x(i)) : features.x(i);
  }
  [[nodiscard]] bool all_ones(const Features& features) const {
    return features.values.empty() && ranges.empty();
  }

  /// Each lane's sum of weight times x.
  [[nodiscard]] LaneSums lane_sums(const Features& features) const;
  /// The served weights times x. With the bias, that is the linear model's logit.
  [[nodiscard]] double sum(const Features& features) const {
    return mix.of_lanes(lane_sums(features));
  }
  /// Starts to load what scoring will need.
  void prefetch(const Features& features) const;

  /// Every term, given the `lane_sums`. `pass` is left with the work on the interactions.
  Logits terms(const Features& features, const LaneSums& sums, Pass& pass) const;
  Forecast forecast(const Features& features, Pass& pass) const;
};

/// What a copy needs in order to go from one version of a model to another, or from nothing.
struct WeightUpdate {
  struct Variances {
    Lanes bias;
    std::vector<Lanes> of_slots;
  };

  std::optional<FeatureSettings> features;  ///< Given when the update starts from nothing.
  std::optional<NameSet> fields;            ///< Those that training has seen, when there are more.
  double time = 0;                          ///< When the learner had this version: Unix seconds.
  std::uint64_t version = 0;
  double r = 1;
  bool warm = false;
  Mix mix;
  std::uint32_t restarts = 0;
  bool bounded = true;
  Owners owners;

  std::vector<std::uint32_t> slots;  ///< Those that have changed, and their weights.
  std::vector<Lanes> weights;
  std::vector<Range> ranges;  ///< One for each of the slots, or none if the model has none.
  std::optional<InteractionsUpdate> interactions;
  std::optional<Variances> variances;

  /// Adds the mix, and these slots as they are in `from`.
  void fill(const Weights& from, std::vector<std::uint32_t> changed);
  /// Whether its parts agree, are finite, and suit a model with so many slots.
  [[nodiscard]] bool fits(std::size_t table_size, bool with_interactions) const;
};

/// The slots in which `weights` differ from `base`, which must be as large; or, without a base,
/// those that are in use.
std::vector<std::uint32_t> differing_slots(const Weights& weights, const Weights* base = nullptr);

/// A model's weights, and their variances if its updates have them. It keeps each lane, because the
/// shares change with every event, and a mixed table would change in every slot.
class WeightCopy {
 public:
  /// Of a model that has learned nothing.
  explicit WeightCopy(const FeatureSettings& settings);

  [[nodiscard]] std::size_t size() const { return lanes_.size(); }
  /// They score exactly as those that were copied.
  [[nodiscard]] Weights weights() const;

  /// Whether the update, whose settings must be valid, can be applied.
  [[nodiscard]] bool takes(const WeightUpdate& update) const {
    return update.features
               ? update.fits(std::size_t{1} << update.features->bits, update.features->interactions)
               : update.fits(size(), interactions_ != nullptr);
  }
  /// An update that starts from nothing empties the copy first.
  void apply(const WeightUpdate& update);

 private:
  std::uint32_t bits_;
  HugeArray<Lanes> lanes_;
  HugeArray<Lanes> variances_;
  Lanes bias_variance_{};
  HugeArray<Range> ranges_;
  std::unique_ptr<Interactions> interactions_;
  Mix mix_;
  std::uint32_t restarts_ = 0;
  bool bounded_ = true;
  Owners owners_;
};

}  // namespace clickodds
