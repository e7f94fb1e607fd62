#pragma once

#include <memory>
#include <vector>

#include "core/model/amount_rule.hpp"
#include "core/model/field_rule.hpp"
#include "core/model/model.hpp"
#include "core/model/slot_loop.hpp"

namespace clickodds {

struct Score {
  double z = 0;
  double p = 0;
  Logits terms{};
};

/// What the terms said of an event when it was bid on, and its target among the judged events.
struct AsServed {
  Logits terms;
  Target target;
  std::uint32_t r = 1;  ///< 1 in so many non-clicks is judged.
};

/// Teaches a model one event at a time: `score` it, and then `learn` it or not. It keeps nothing
/// from one event to the next that the result depends on. For the thread that changes the model.
class Trainer {
 public:
  explicit Trainer(Model& model) : model_(model) {}

  /// When flattening, only its name shows that a field lies within a training-only one.
  void meet_names(const NameList& names);

  /// Interactions take several times as long as the rest. A rough score has their mean effect in
  /// their place, and must not be used to judge the model.
  enum class Detail : std::uint8_t { whole, rough };

  /// The features must last until they are learned. The score expires at the next call.
  const Score& score(const Features& features, Detail detail = Detail::whole);
  /// Learns the event that was last scored. The shares are judged by `as_served`, if that is not
  /// null. True when the traffic has changed so much that the model should start afresh.
  bool learn(const Target& target, const AsServed* as_served);
  /// The same for an event that has come before, which teaches only its values and the bias.
  void learn_repeat(const Target& target);

  /// Whether the last event has a value that the model knows from a few clicks at most, although it
  /// has learned many.
  [[nodiscard]] bool has_rare_value() const;

 private:
  void set_amounts_apart(bool by_slot);
  void sum_lanes();
  void add_interactions();
  [[nodiscard]] std::uint32_t thinning_for_fields(const Target& target) const;
  void learn_lanes(const Target& target, bool is_new);
  void learn_by_bayes(const Target& target, bool is_new, std::uint32_t stands_for);
  void learn_plain(const Step& step, bool label);
  void learn_crosses(const Step& step);
  void search_crosses(const AsServed& as_served);
  void learn_by_gradient(const Target& target);
  void learn_fields(const Target& target, std::uint32_t stands_for, const Step* step);
  void learn_interactions(const Target& target);
  bool learn_shares(const AsServed& as_served);
  void note_changes();

  Model& model_;
  NameSet training_only_ = model_.features().training_only;
  std::unique_ptr<Workspace> work_ = std::make_unique<Workspace>();
  SlotLoop loop_;
  SlotLoop cross_loop_;
  FieldRule field_rule_;
  AmountRule amount_rule_{model_};

  // Of the event in hand:
  Features features_;
  PlainFeatures plain_{};
  PlainSums plain_sums_;
  PlainFeatures crosses_{};  ///< The chosen ones.
  PlainSums cross_sums_;
  std::vector<std::uint32_t> plain_hashes_;
  std::vector<FieldNumber> plain_fields_;
  std::vector<Amount> amounts_;
  LaneSums sums_{};  ///< The lanes' logits, less their biases.
  Lanes variance_{};
  Score score_;
  bool lacks_interactions_ = false;
  std::uint32_t thinning_ = 1;
};

}  // namespace clickodds
