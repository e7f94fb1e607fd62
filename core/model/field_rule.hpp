#pragma once

#include <vector>

#include "core/model/bayes_rule.hpp"
#include "core/model/field_table.hpp"
#include "core/model/mix.hpp"

namespace clickodds {

/// Teaches the fields from one event: first `add` each of its values, and then `learn`. With w a
/// value's weight, m its prior mean, and u = prior precision / precision, which is 1 for a new
/// value:
///
///     the spread of a field's weights    by the loss, through the input (w - m) u
///     its usual weight                   as a mean over the traffic
///     how its new values differ          by the loss, through u less its mean over all events
///     its mean effect                    see MeanEffect
///
/// The prior mean is the usual weight plus that difference. For a field that all events have, the
/// quick lane's stays 0 and the weak lane's is the usual weight. The rarer the field, the more they
/// follow the main lane's. That of a `--numeric` field is for AmountRule to set.
class FieldRule {
 public:
  /// The event, as the fields need it.
  struct Lesson {
    Lanes odds;
    Lanes shares;
    float weight;      ///< In the original traffic, over the usual one.
    const Step* step;  ///< Null if the priors are to stay as they are.
  };

  /// `x` is the amount that is scored, and `centred_x` the one that is learned.
  void add(const FieldTable& table, FieldNumber n, const Slot& slot, float x, float centred_x) {
    const Prior& prior = table.prior(n);
    const Belief belief = slot.belief(prior);
    const Lanes own = belief.weight - prior.mean;
    const Lanes unknown = prior.precision / belief.precision;
    Part& part = part_of(table, n);
    if (part.values++ == 0) {
      part.logit = prior.mean;
      part.spread_input = Lanes{};
    }
    part.logit += own * x;
    part.spread_input += own * unknown * centred_x;
    part.unknown = unknown;
    part.evidence = belief.weight - prior.mean * unknown;
    part.is_plain = part.values == 1 && x == 1 && slot.owner.has_amounts == 0;
    part.is_unknown = !slot.used();
  }

  void add_absent(const FieldTable& table, FieldNumber n);
  void learn(FieldTable& table, Lesson lesson);

 private:
  /// One field's share of the event.
  struct Part {
    Lanes logit;
    Lanes of_crosses;  ///< What its crosses add beyond their mean effects.
    Lanes spread_input;
    Lanes unknown;
    Lanes evidence;  ///< Over the precision.
    std::uint32_t values;
    bool is_plain;
    bool is_unknown;
    // What one step of `learn` leaves for the next:
    Lanes other_odds;
    MeanEffect::Gap gap;
    Lanes change;

    [[nodiscard]] bool has_mean(const FieldEntry& entry) const {
      // A rare field with few values leaves it all to them.
      constexpr float several = 8;
      const bool gets_new_values =
          entry.rarity() > 0 && entry.events * entry.unknown_share > several;
      return is_plain && (entry.expected != 0 || gets_new_values) && entry.has_plain_values();
    }
  };

  Part& part_of(const FieldTable& table, FieldNumber n) {
    if (parts_.size() < table.size()) parts_.resize(table.size());
    if (parts_[n].values == 0) met_.push_back(n);
    return parts_[n];
  }
  static void describe(FieldEntry& entry, const Part& part, const Lesson& lesson);
  static Lanes filter(FieldEntry& entry, const Part& part, const Step& step);
  static void move_prior(FieldEntry& entry, Prior& prior, const Part& part);

  std::vector<Part> parts_;  ///< By number.
  std::vector<FieldNumber> met_;
};

}  // namespace clickodds
