#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/model/bayes_rule.hpp"
#include "core/model/field_table.hpp"

// The two loops that an event spends most of its time in. They take two features to a vector, and
// do not branch on what a slot holds.

namespace clickodds {

/// Features whose x is 1.
struct PlainFeatures {
  std::span<const std::uint32_t> hashes;
  const FieldNumber* fields;
  const Prior* priors;  ///< By field.
  std::uint32_t shift;  ///< A hash's slot is `hash >> shift`.
  /// As many hashes again, whose slots start to load while these are read. A SlotLoop needs them.
  const std::uint32_t* upcoming = nullptr;
};

struct PlainSums {
  Lanes weight{};
  Lanes variance{};
  bool met_amounts = false;  ///< One of the features' slots has amounts, so the sums are wrong.
};

PlainSums sum_slots(const Slot* slots, const PlainFeatures& features);

/// The same for a learner, which keeps the beliefs that it read for the update that follows.
class SlotLoop {
 public:
  PlainSums read(const Slot* slots, const PlainFeatures& features);
  /// The features must be those that were last read. Returns how many slots got their first use.
  std::size_t learn(Slot* slots, const PlainFeatures& features, const Step& step) const;
  /// The same, but it adds only the step's gain, and only to the slots that the features own. That
  /// moves their weights as far as `learn` would, for far less work.
  void add_gain(Slot* slots, const PlainFeatures& features, const Step& step) const;

  /// Of two features, side by side.
  struct alignas(32) Beliefs {
    std::array<Lanes, 2> weight;
    std::array<Lanes, 2> precision;
    std::array<LaneBits, 2> owned;
  };

 private:
  std::vector<Beliefs> beliefs_;
};

/// The same update for one slot, which the feature with this hash has come to.
void learn_slot(Slot& slot, std::uint32_t hash, const Prior& prior, const Step& step);

}  // namespace clickodds
