#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/base/huge_array.hpp"
#include "core/base/serial.hpp"
#include "core/features/settings.hpp"
#include "core/model/bayes_rule.hpp"
#include "core/model/change_detector.hpp"
#include "core/model/combiner.hpp"
#include "core/model/cross_search.hpp"
#include "core/model/interactions_rule.hpp"
#include "core/model/optimizer.hpp"
#include "core/model/past.hpp"

namespace clickodds {

/// The part of a model that is not in its tables.
struct ModelHead {
  Slot bias{};
  float common_trace = 0;  ///< See `Step::for_values`.
  Combiner combiner;
  float blind_share = 0;  ///< Of recent clicks, those whose Forecast was `blind`.
  ChangeDetector detector;
  MeanEffect interactions_effect;  ///< Of both terms together. Every lane has the same.
  std::uint64_t version = 0;       ///< Rises with every change to the weights.
  std::uint64_t updates = 0;       ///< Events learned.
  std::uint64_t clicks = 0;        ///< Those of them that were positive.
  std::uint64_t restarts = 0;  ///< Times that `auto` found the traffic changed and began afresh.
  bool pretrained = false;     ///< It was fitted or loaded, so it is usable whatever `clicks` says.
  /// Amounts are held to their ranges. A model of version 1 keeps its p until it learns again.
  bool bounded = true;

  std::uint64_t outliers = 0;      ///< Amounts that were learned as the end of their range.
  std::uint32_t last_outlier = 0;  ///< The hash of that one's feature.
};

/// A logistic model over hashed features, on the scale of the original traffic. A Trainer teaches
/// it. Any number of threads may read it, or one may change it.
class Model {
 public:
  /// Untrained. Throws UsageError for bad settings.
  Model(FeatureSettings features, OptimizerSettings optimizer);

  [[nodiscard]] const FeatureSettings& features() const { return features_; }
  [[nodiscard]] const OptimizerSettings& optimizer() const { return optimizer_; }
  /// Tells it from every other model that this process has had.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  /// Whether its optimizer is `auto`.
  [[nodiscard]] bool is_bayesian() const { return optimizer_.kind == Optimizer::automatic; }

  [[nodiscard]] Weights weights() const;
  [[nodiscard]] Prior prior_of_bias() const { return is_bayesian() ? bias_prior : Prior{}; }
  [[nodiscard]] bool trained() const { return head.bias.used(); }
  /// What is costly, and needs no more than a sample, is done for 1 non-click in so many.
  [[nodiscard]] std::uint32_t thinning() const;
  /// Where clicks are common and it has had many, some of that takes only 1 in so many of those
  /// too.
  [[nodiscard]] std::uint32_t thinning_of_all() const;
  /// The variance of the mean logit of these events, which is large if they share a new value.
  [[nodiscard]] double shared_doubt(std::span<const Features> events) const;

  /// Adds this to every logit.
  void shift_level(double change);

  /// Forgets the weights, for traffic that no longer follows them.
  void start_afresh();

  /// Sets what a batch fit found, for `auto`, under the fields' shared prior. A small variance
  /// makes a weight slow to change.
  void set_weight(std::uint32_t hash, double weight, double variance);
  void set_bias(double bias, double variance);

  // The parts, for learning, saving, loading and replicating.
  ModelHead head;
  FieldTable fields;
  Past past;            ///< For labelled events.
  Past at_arrival;      ///< For conditional impressions: see `Forecaster::of_conditional`.
  Changes unpublished;  ///< Since the last version that readers were given.
  /// By slot. An entry counts only while its slot has amounts.
  boost::unordered_flat_map<std::uint32_t, AmountHistory> amounts;
  std::unique_ptr<Interactions> interactions;  ///< Null, like their rule, without them.
  std::unique_ptr<InteractionsRule> interactions_rule;
  std::unique_ptr<CrossSearch> cross_search;  ///< Null unless it chooses crosses.
  /// For each slot of the chosen crosses, the hashes of the two values that its owner is made of.
  HugeArray<std::array<std::uint32_t, 2>> cross_parents;
  [[nodiscard]] std::size_t index_of(std::uint32_t hash) const { return hash >> shift_; }
  [[nodiscard]] std::span<const Slot> slots() const { return slots_.span().first(table_size()); }
  [[nodiscard]] std::span<Slot> cross_slots() { return slots_.span().subspan(table_size()); }
  [[nodiscard]] std::size_t slots_used() const { return slots_used_; }
  void put_slot(std::size_t index, const Slot& slot);
  Range& range_at(std::size_t index);

 private:
  friend class AmountRule;
  friend class Trainer;

  [[nodiscard]] std::size_t table_size() const { return std::size_t{1} << features_.bits; }

  std::uint64_t serial_ = new_serial();
  FeatureSettings features_;
  OptimizerSettings optimizer_;
  std::uint32_t shift_;
  HugeArray<Slot> slots_;
  HugeArray<Range> ranges_;  ///< Empty until a slot has amounts.
  std::size_t slots_used_ = 0;
};

}  // namespace clickodds
