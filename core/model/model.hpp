#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "core/base/huge_array.hpp"
#include "core/features/features.hpp"
#include "core/features/settings.hpp"
#include "core/model/bayes_rule.hpp"
#include "core/model/change_detector.hpp"
#include "core/model/combiner.hpp"
#include "core/model/interactions_rule.hpp"
#include "core/model/optimizer.hpp"
#include "core/model/past.hpp"
#include "core/model/weights.hpp"

namespace clickodds {

/// The part of a model that is not in its table.
struct ModelHead {
  Slot bias{};
  Combiner combiner;
  ChangeDetector detector;
  std::uint64_t version = 0;   ///< Rises with every change to the weights.
  std::uint64_t updates = 0;   ///< Events learned.
  std::uint64_t clicks = 0;    ///< Those of them that were positive.
  std::uint64_t restarts = 0;  ///< Times that `auto` found the traffic changed and began afresh.
  bool pretrained = false;     ///< It was fitted or loaded, so it is usable whatever `clicks` says.
  /// Amounts are held to their ranges. A model of version 1 keeps its p until it learns again.
  bool bounded = true;
  Owners owners;  ///< A model that `auto` learns from nothing has them.

  std::uint64_t outliers = 0;      ///< Amounts that were learned as the end of their range.
  std::uint32_t last_outlier = 0;  ///< The hash of that one's feature.
};

/// An event's logit, with the sums behind it that learning would otherwise work out again.
struct Score {
  double z = 0;
  double p = 0;
  Logits terms{};
  Lanes variance{};  ///< Of each lane's logit, if every x is 1.
  Priors priors{};
};

/// What the terms said of an event when it was bid on, and its target among the judged events.
struct AsServed {
  Logits terms;
  Target target;
};

/// A model's table as it is to be once it has started afresh.
struct FreshStart {
  HugeArray<Slot> slots;
  Slot bias;
};

/// A logistic model over hashed features, on the scale of the original traffic.
/// Any number of threads may read it, or one may change it.
class Model {
 public:
  /// Untrained. Throws UsageError for bad settings.
  Model(FeatureSettings features, OptimizerSettings optimizer);

  [[nodiscard]] const FeatureSettings& features() const { return features_; }
  [[nodiscard]] const OptimizerSettings& optimizer() const { return optimizer_; }

  [[nodiscard]] Weights weights() const;
  /// The same with their variances, if the optimizer keeps any.
  [[nodiscard]] Weights served_weights() const;
  [[nodiscard]] double bias() const { return head.combiner.mix(head.bias.w).bias(); }
  [[nodiscard]] bool trained() const { return head.bias.used(); }
  /// What is costly, and needs no more than a sample, is done for 1 non-click in so many.
  [[nodiscard]] std::uint32_t thinning() const;
  /// The variance of the mean logit of these events, which is large if they share a new value.
  [[nodiscard]] double shared_doubt(std::span<const Features> events) const;

  // For the thread that changes it, since they share scratch space:

  [[nodiscard]] Score score(const Features& features);
  /// `score` must be the last that was made, and of these features. The shares are judged by
  /// `as_served`, if that is not null. True when the traffic has changed so much that the model
  /// should start afresh.
  bool learn(const Features& features, const Score& score, const Target& target,
             const AsServed* as_served);

  /// Adds this to every logit.
  void shift_level(double change);

  /// The slow half of starting afresh, which only reads, so that queries can go on meanwhile.
  /// `typical` is any recent event.
  [[nodiscard]] FreshStart prepare_fresh_start(const Features& typical) const;
  /// The quick half. It leaves the old table in `start`, to be freed at leisure.
  void start_afresh(FreshStart& start);

  /// Sets what a batch fit found, for `auto`. A small variance makes a weight slow to change.
  /// Weights that share a slot are averaged by their precision.
  void set_weight(std::uint32_t hash, double weight, double variance);
  void set_bias(double bias, double variance);

  // The parts, for saving, loading and replicating.
  ModelHead head;
  Past past;
  // For followers through a topic, and over HTTP. Only the thread that changes the model uses them.
  mutable Changes unpublished;
  mutable Changes unfetched;
  std::map<std::uint32_t, AmountHistory> amounts;  ///< By slot.
  std::unique_ptr<Interactions> interactions;      ///< Null, like their rule, without them.
  std::unique_ptr<InteractionsRule> interactions_rule;
  [[nodiscard]] std::size_t index_of(std::uint32_t hash) const { return hash >> shift_; }
  [[nodiscard]] std::span<const Slot> slots() const { return slots_.span(); }
  [[nodiscard]] std::size_t slots_used() const { return slots_used_; }
  void put_slot(std::size_t index, const Slot& slot);
  void put_range(std::size_t index, Range range);

 private:
  /// An amount as a rule sees it: (x - mean) / scale, which is about 1 whatever the field's unit.
  struct Standardized {
    float x;
    float mean;
    float scale;
  };

  void learn_lanes(const Features& features, Score& score, const Target& target);
  void standardize(const Features& features, Score& score);
  [[nodiscard]] Slot at_wider_scale(const Slot& slot, float factor, Lanes prior_variance) const;
  void update(const Features& features, const Priors& priors, const auto& rule);
  void learn_interactions(const Features& features, const Target& target);
  void note_changes(const Features& features);

  FeatureSettings features_;
  OptimizerSettings optimizer_;
  std::uint32_t shift_;
  HugeArray<Slot> slots_;
  HugeArray<Range> ranges_;  ///< Empty while every x has been 1.
  std::size_t slots_used_ = 0;

  // Of the event in hand:
  std::vector<Standardized> standardized_;
  std::unique_ptr<Pass> pass_ = std::make_unique<Pass>();
};

}  // namespace clickodds
