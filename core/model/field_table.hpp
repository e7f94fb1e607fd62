#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/features/features.hpp"
#include "core/features/settings.hpp"
#include "core/model/bayes_rule.hpp"
#include "core/model/mean_effect.hpp"

namespace clickodds {

/// A field's place in a FieldTable.
using FieldNumber = std::uint16_t;

/// How listings name the value that a field has when it is left out.
inline constexpr std::string_view absent_value = "(absent)";

/// What a model knows of one field or cross, beside the prior of its values. Files hold these bytes
/// as they are.
struct FieldEntry {
  Slot absent{};  ///< The value `(absent)`. Its prior mean is the field's mean effect.
  MeanEffect effect;

  // Means over recent events that have one plain value of it. Their ratio is its usual weight.
  Lanes mean_evidence{};  ///< Of evidence / precision.
  Lanes mean_known{};     ///< Of information / precision.
  /// The variances of what the loss teaches the field: the logarithm of its spread in the main lane
  /// and in the quick one, and `newness`.
  Lanes doubt{2, 2, 0.03F, 0};
  float newness = 0;  ///< How a new value differs from the usual one, in the main lane.

  // Shares and means over recent events:
  float events = 0;         ///< How many have had it, up to the length of that memory.
  float plain_share = 0;    ///< Of those that have it: one value, and no amount.
  float unknown_share = 0;  ///< Of those that have it: a value without a weight.
  float mean_part = 0;      ///< What it adds to the served logit.
  float part_variance = 0;
  float presence = 0;      ///< The share that had it, at the last review.
  float since_review = 0;  ///< The events that have had it since.

  FieldId id = no_field;                 ///< Unknown for a shared entry, and for a free one.
  std::array<FieldNumber, 2> parents{};  ///< Of a cross.
  std::uint8_t is_cross = 0;
  /// It is common enough that its absence is a value.
  std::uint8_t expected = 0;
  std::uint8_t training_only = 0;
  /// A cross that the model has chosen, and makes by itself from its parents' hashes.
  std::uint8_t chosen = 0;
  std::uint32_t salt = 0;  ///< Of those hashes, so that it inherits no slot of an earlier one.
  float gain = 0;          ///< How much it lowers the normalized entropy, as CrossSearch has it.
  std::array<char, 44> example{};  ///< One of its values: see ValueExamples.

  /// False for a list or an amount, whose weights add up in other ways, and so have no usual one.
  [[nodiscard]] bool has_plain_values() const { return plain_share > 0.9F; }
  /// Where few events have a field, having it is much like having a value. Its `(absent)` cannot
  /// learn what that says, since it comes as often as the bias. For a cross, its fields do so.
  [[nodiscard]] float rarity() const { return presence > 0 && is_cross == 0 ? 1 - presence : 0; }

  /// A step of three Kalman filters of one number each, in the order of `doubt`. Given what each
  /// number is multiplied by in the logit, it returns their changes.
  Lanes learn_priors(Lanes x, const Step& step) {
    const Lanes pull = __builtin_shufflevector(step.gain, step.gain, 0, 1, 0, 0);
    const Lanes shrink = __builtin_shufflevector(step.shrink, step.shrink, 0, 1, 0, 0) * x * x;
    // Many events have a new value of a chosen cross, so a restless `newness` would shake every p.
    const Lanes floor = {0.002F, 0.002F, chosen != 0 ? 0.0001F : 0.001F};
    const Lanes damping = 1 / (1 + doubt * shrink);
    const Lanes change = clamp_lanes(doubt * x * pull * damping, -0.3F, 0.3F);
    doubt -= (doubt * doubt - floor * floor) * shrink * damping;
    return change;
  }
};

/// The fields and crosses that a model has met.
class FieldTable {
 public:
  static constexpr std::size_t max_entries = 4096;
  /// These two entries stand for all fields that have none of their own: those past the limit, and
  /// those of stored events that do not know their fields. A new field starts as a copy of one.
  static constexpr FieldNumber shared_by_singles = 0;
  static constexpr FieldNumber shared_by_crosses = 1;
  static constexpr std::size_t first_own = 2;

  /// All that is stored or sent. The rest is worked out from it.
  struct Contents {
    std::vector<FieldEntry> entries{FieldEntry{}, FieldEntry{.is_cross = 1}};
    std::vector<Prior> priors{first_own};  ///< One for each entry.
    std::uint64_t shape = 0;  ///< A hash of all changes to which fields are known and expected.
    std::array<bool, first_own> shared_are_set{};

    std::uint64_t samples = 0;  ///< The events that the fields have learned from.
    double mean_weight = 0;     ///< Of those events.
    double since_review = 0;    ///< Their weights over that mean.

    /// For a model whose settings say that it `chooses_crosses`, or not.
    [[nodiscard]] bool sound(bool chooses_crosses) const;
  };

  [[nodiscard]] const Contents& contents() const { return contents_; }
  void assign(const Contents& contents);

  [[nodiscard]] std::size_t size() const { return contents_.entries.size(); }
  [[nodiscard]] const FieldEntry& operator[](FieldNumber n) const { return contents_.entries[n]; }
  [[nodiscard]] const Prior& prior(FieldNumber n) const { return contents_.priors[n]; }
  [[nodiscard]] const Prior* priors() const { return contents_.priors.data(); }
  [[nodiscard]] Prior absent_prior(FieldNumber n) const {
    return {prior(n).precision, (*this)[n].effect.value};
  }
  [[nodiscard]] std::span<const FieldNumber> expected() const { return expected_; }
  [[nodiscard]] std::span<const FieldNumber> chosen() const { return chosen_; }
  [[nodiscard]] bool has_room() const { return numbers_.size() + first_own < max_entries; }

  /// That of a shared entry, if the field has none of its own.
  [[nodiscard]] FieldNumber number_of(FieldId id, bool is_cross) const {
    const auto found = numbers_.find(id);
    if (found != numbers_.end()) return found->second;
    return is_cross ? shared_by_crosses : shared_by_singles;
  }

  /// The name of each entry, given those of the single fields. A cross's is `a:b`.
  [[nodiscard]] std::vector<std::string> names(const NameSet& fields) const;

  /// The mean effect over all events, with or without the field.
  [[nodiscard]] Lanes mean_effect(FieldNumber n) const;

  // For the learner:

  FieldEntry& entry(FieldNumber n) { return contents_.entries[n]; }
  Prior& prior(FieldNumber n) { return contents_.priors[n]; }

  /// Gives all fields this prior, for a model whose weights were not learned under its own.
  void set_shared_priors(const Prior& prior);
  /// Adds the event's new fields, as far as there is room.
  void meet(const Features& features, const NameSet& training_only);
  void mark_training_only(const NameSet& training_only);
  /// Adds a cross of these two, which adds nothing to any logit yet. There must be room.
  FieldNumber choose(FieldNumber a, FieldNumber b, std::uint32_t salt, const Prior& first);
  void remove(FieldNumber n);
  /// Call after a review. Only under `auto` has an absent field a weight, unless it is
  /// training-only.
  void expect_common(bool is_bayesian, Lanes bias_precision);

  /// Counts an event that the fields learn from, and returns its weight over the usual one.
  float count_sample(double weight);
  /// After some samples it brings each `presence` up to date, frees entries if the table is full,
  /// and returns true.
  bool review_if_due();

 private:
  FieldNumber add(FieldEntry entry);
  void expect(FieldNumber n, bool is_bayesian, Lanes bias_precision);
  void index();
  void note_change(FieldId id);

  Contents contents_;
  boost::unordered_flat_map<FieldId, FieldNumber> numbers_;
  std::vector<FieldNumber> expected_;
  std::vector<FieldNumber> chosen_;
  std::vector<FieldNumber> free_;  ///< The lowest last.
};

}  // namespace clickodds
