#pragma once

#include <vector>

#include "core/model/model.hpp"

namespace clickodds {

/// A feature of the event in hand whose x is not 1, or whose slot has had such.
struct Amount {
  std::uint32_t hash;
  FieldNumber field;
  float given_x;  ///< As it came. The next two are `Range::scaled`.
  float x;
  float mean;
};

/// Teaches the slots that have amounts.
///
/// Under `auto` a slope is learned about the mean of x. Otherwise it shares most of its evidence
/// with every common feature, which a diagonal covariance cannot see, and takes millions of events
/// to learn. As the line turns, some constant must keep the logit at that mean as it was. For the
/// number of a `--numeric` field, that is the field's prior mean, which counts only when the field
/// is there. For any other amount it is the bias, and an event without the amount has an x of 0.
class AmountRule {
 public:
  explicit AmountRule(Model& model);

  /// Moves the slot's range to hold the amount, and works out its `x` and `mean`.
  void take(Amount& amount);
  /// Under `auto`, for an amount that has been taken.
  void learn(const Amount& amount, const Step& step);
  /// The same for any slot whose constant is the bias.
  void learn_about_mean(Slot& slot, std::uint32_t hash, const Prior& prior, const Step& step,
                        float x, float mean);

  /// A slope follows its field's prior. Call these before and after the priors change, so that the
  /// lines of the numbers turn about their means.
  void note_slopes();
  void keep_levels();

  /// Of the numbers. Any event may change their slots.
  [[nodiscard]] std::span<const std::uint32_t> hashes() const { return hashes_; }

 private:
  [[nodiscard]] bool is_number(const Amount& amount) const;
  void for_each_line(auto visit);

  Model& model_;
  // One for each `--numeric` field under `auto`:
  std::vector<std::uint32_t> hashes_;
  std::vector<FieldId> fields_;
  std::vector<Lanes> slopes_;
};

}  // namespace clickodds
