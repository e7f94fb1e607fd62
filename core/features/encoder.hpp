#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "core/features/features.hpp"
#include "core/features/fields.hpp"
#include "core/features/row_hasher.hpp"
#include "core/features/speller.hpp"

namespace clickodds {

/// Tells features apart in 64 bits. The upper half is the feature's hash.
using FeatureKey = std::uint64_t;

constexpr std::uint32_t hash_of(FeatureKey key) {
  return static_cast<std::uint32_t>(key >> 32);
}

FieldId field_id(std::string_view field);

/// `value` is the value's name: after bucketing and the vocabulary, and empty for a number.
FeatureKey single_key(std::string_view field, std::string_view value);

/// Multiply-shift hashing of the two keys' lower halves: symmetric, and cheap to vectorize.
constexpr FeatureKey cross_key(FeatureKey a, FeatureKey b) {
  const auto hash = static_cast<std::uint32_t>(a | 1) * static_cast<std::uint32_t>(b | 1);
  return FeatureKey{hash} << 32 | (hash_of(a) + hash_of(b));
}

/// A term after the settings have been applied to it.
struct Single {
  Field* field;
  std::string_view value;
  float x;
  FeatureKey key;  ///< Set by Encoder::hash.
};

struct FeatureName {
  std::string field;
  std::string value;
};

/// Joins the two sides with `:`, in the order of their fields' names.
FeatureName cross_name(const Single& a, const Single& b);

/// Turns terms into features, in two steps so that a dropped negative is checked but not hashed.
/// For one thread. What it returns expires at the next `resolve`, or with the terms.
class Encoder {
 public:
  /// See FieldCache for the `trained` fields.
  explicit Encoder(FeatureSettings settings, const NameSet& trained = {});

  [[nodiscard]] const FeatureSettings& settings() const { return fields_.settings(); }

  /// The fields that `resolve` has met, with a value or without.
  [[nodiscard]] NameSet fields_seen() const { return fields_.names(); }

  [[nodiscard]] bool is_same_field(std::string_view a, std::string_view b) const {
    return a == b || fields_.as_trained(a) == fields_.as_trained(b);
  }

  /// True when `resolve` can refuse terms only for being more than `max_features`.
  [[nodiscard]] bool takes_any_value() const { return takes_any_value_; }

  /// `resolve` accepts the terms of any text that is no longer, if no amount is over `safe_amount`.
  [[nodiscard]] std::size_t safe_bytes() const { return safe_bytes_; }

  /// Applies the settings and the limits. With their layout, it may then `know` terms like these.
  Verdict resolve(std::span<const Term> terms, Layout layout = Layout::unknown);

  /// The features of the terms that `resolve` last accepted.
  Features hash();

  /// Whether the terms are sure to be accepted, and can go straight to `hash_known`.
  [[nodiscard]] bool knows(std::span<const Term> terms, Layout layout) const {
    const auto alters_plan = [](const Term& term) {
      return term.x == 0 || may_be_list(term.value);
    };
    return layout == layout_ && layout != Layout::unknown &&
           (!settings().crossed() || std::ranges::none_of(terms, alters_plan));
  }

  /// `resolve` and `hash` for terms of which only the values are new.
  Features hash_known(std::span<const Term> terms);

  /// Of the last terms. After `hash_known` they are only made when they are asked for.
  std::span<const Single> singles();

  /// Calls `visit(a, b)` for each cross, in the order of `hash`.
  template <class Visit>
  void for_each_cross(Visit visit) const {
    if (settings().cross_all) {
      for (std::size_t i = 0, end = 0; i < crossable_; ++i) {
        if (i == end) end = end_of_field(i);
        for (std::size_t j = end; j < crossable_; ++j) visit(singles_[i], singles_[j]);
      }
      return;
    }
    for (const auto [a, b] : crossed_runs_) {
      for (std::size_t i = a.begin; i < a.end; ++i) {
        for (std::size_t j = b.begin; j < b.end; ++j) visit(singles_[i], singles_[j]);
      }
    }
  }

 private:
  /// The singles of one field.
  struct Run {
    std::size_t begin;
    std::size_t end;
  };
  struct RunPair {
    Run a;
    Run b;
  };

  void find_fields(std::span<const Term> terms);
  void learn_layout(std::size_t terms, Layout layout);
  Verdict resolve_each(std::span<const Term> terms);
  std::span<const Term> split_lists(std::span<const Term> terms);
  Verdict apply_settings(Single& single);
  [[nodiscard]] std::size_t end_of_field(std::size_t begin) const;
  void group_by_field();
  Verdict plan_crosses();
  Verdict add_newcomers();
  Features complete_features();
  Features with_crosses_and_values();
  void hash_all_pairs();
  void list_known_fields(std::span<const Term> terms);
  void list_cross_fields();
  void give_name(Single& single);

  FieldCache fields_;
  Speller speller_;
  bool lists_are_split_ = false;  ///< The last terms had some, and `split_terms_` stand for them.
  std::vector<Term> split_terms_;
  std::vector<std::string_view> items_;
  bool takes_any_value_;
  std::size_t safe_bytes_;
  Layout layout_ = Layout::unknown;  ///< Of the last terms, if the settings leave them as they are.
  std::vector<Field*> term_fields_;  ///< One for each of the last terms.
  Layout layout_of_term_fields_ = Layout::unknown;
  std::vector<std::uint64_t> layout_seeds_;  ///< Of the fields of `layout_`.
  std::vector<std::uint64_t> seeds_;         ///< Of the fields of the singles.
  RowHasher row_hasher_;
  bool fields_are_of_layout_ = false;  ///< `store_.fields` is for terms of `layout_` with no gaps.
  std::span<const Term> awaiting_singles_;
  bool singles_have_names_ = true;  ///< Or else those of plain fields are as they were written.
  bool valued_ = false;             ///< Some x is not 1.
  std::size_t size_ = 0;
  std::size_t crossable_ = 0;  ///< The singles before the newcomers.
  std::size_t crosses_ = 0;
  std::vector<Single> singles_;
  std::vector<Single> newcomers_;  ///< Values that their field's vocabulary lacks.
  std::vector<Run> runs_;
  std::vector<RunPair> crossed_runs_;
  std::vector<std::uint32_t> factors_;
  FeatureStore store_;
};

}  // namespace clickodds
