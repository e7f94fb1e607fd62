#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/base/huge_array.hpp"
#include "core/features/features.hpp"
#include "core/features/settings.hpp"
#include "core/model/blend.hpp"
#include "core/model/calibrator.hpp"
#include "core/model/optimizer.hpp"
#include "core/model/shift_detector.hpp"
#include "core/model/slot.hpp"

namespace clickodds {

/// The part of a model that is not in its table.
struct ModelHead {
  Slot bias{};
  Blend blend;
  Calibrator calibrator;
  ShiftDetector shift;
  JumpDetector jump;
  std::uint64_t version = 0;  ///< Rises with every change to the weights.
  std::uint64_t updates = 0;  ///< Events learned.
  std::uint64_t clicks = 0;   ///< Those of them that were positive.
  std::uint64_t shifts = 0;   ///< Times that `auto` found the traffic changed and began afresh.
  bool pretrained = false;    ///< It was fitted or loaded, so it is usable whatever `clicks` says.
};

/// An event's logit, with the sums behind it that learning would otherwise work out again.
struct Score {
  double z = 0;
  double p = 0;
  LaneSums lanes{};
  Lanes variance{};
};

/// A logistic model over hashed features, on the scale of the original traffic.
/// Any number of threads may read it, or one may change it.
class Model {
 public:
  /// Untrained. Throws UsageError for bad settings.
  Model(FeatureSettings features, OptimizerSettings optimizer);

  [[nodiscard]] const FeatureSettings& features() const { return features_; }
  [[nodiscard]] const OptimizerSettings& optimizer() const { return optimizer_; }

  /// The logit of the probability of a click.
  [[nodiscard]] double logit(const Features& features) const { return bias() + sum(features); }
  /// The sum of weight times x.
  [[nodiscard]] double sum(const Features& features) const;
  /// Starts to load what `sum` will need.
  void prefetch(const Features& features) const;
  [[nodiscard]] double bias() const;
  [[nodiscard]] double weight(std::uint32_t hash) const;

  [[nodiscard]] Score score(const Features& features) const;
  /// `score` must be these features' score under the model as it now stands.
  void learn(const Features& features, const Score& score, const Target& target);

  /// Sets what a batch fit found, for `auto`. A small variance makes a weight slow to change.
  /// Weights that share a slot are averaged by their precision.
  void set_weight(std::uint32_t hash, double weight, double variance);
  void set_bias(double bias, double variance);

  // The parts, for saving, loading and replicating.
  ModelHead head;
  [[nodiscard]] std::size_t index_of(std::uint32_t hash) const { return hash >> shift_; }
  [[nodiscard]] std::span<const Slot> slots() const { return slots_.span(); }
  [[nodiscard]] std::size_t slots_used() const { return slots_used_; }
  void put_slot(std::size_t index, const Slot& slot);
  /// Each slot's largest |x| so far. Empty while every x has been 1; 0 stands for 1 in a used slot.
  [[nodiscard]] std::span<const float> scales() const { return scales_.span(); }
  void put_scale(std::size_t index, float scale);

 private:
  [[nodiscard]] Score finish(const LaneSums& lanes, Lanes variance) const;
  Score fit_scales(const Features& features);
  void widen_scale(Slot& slot, float factor, Lanes prior_variance) const;
  void start_afresh(const Features& typical);

  FeatureSettings features_;
  OptimizerSettings optimizer_;
  std::uint32_t shift_;
  HugeArray<Slot> slots_;
  HugeArray<float> scales_;
  std::size_t slots_used_ = 0;
};

}  // namespace clickodds
