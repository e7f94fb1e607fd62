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
  FeatureKey key;
};

struct FeatureName {
  std::string field;
  std::string value;
};

/// Joins the two sides with `:`, in the order of their fields' names.
FeatureName cross_name(const Single& a, const Single& b);

/// Turns terms into features, in two steps so that a dropped negative's crosses are not made. A
/// term that needs more than hashing costs the others nothing. For one thread. What it returns
/// expires at the next `resolve`, or with the terms.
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

  /// True only if `resolve` would accept the terms. It takes far less work.
  [[nodiscard]] bool surely_accepts(std::span<const Term> terms) const;

  /// `resolve` accepts the terms of any text that is no longer, if no amount is over `safe_amount`.
  [[nodiscard]] std::size_t safe_bytes() const { return safe_bytes_; }

  /// Applies the settings and the limits, and hashes the single features.
  Verdict resolve(std::span<const Term> terms, const Layout& layout = {});

  // Each is of the terms that `resolve` last accepted:
  Features hash() {
    if (crosses_ != 0) hash_crosses();
    const std::size_t all = size_ + crosses_;
    return {std::span(store_.hashes).first(all), std::span(store_.values).first(valued_ ? all : 0),
            size_, std::span(store_.fields).first(all)};
  }
  /// They are only made when they are asked for.
  std::span<const Single> singles();
  /// True only if the singles have the fields of the last terms' singles, in the same order.
  [[nodiscard]] bool repeats_fields() const { return repeats_fields_; }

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
  /// What a RowHasher needs of a field is here too, so that a row's lie close together.
  struct Column {
    Field* field = nullptr;  ///< Null until a term has had it.
    std::uint64_t seed = 0;
    FieldId id = no_field;
  };
  /// The singles of one field.
  struct Run {
    std::size_t begin;
    std::size_t end;
  };
  struct RunPair {
    Run a;
    Run b;
  };

  bool find_fields(std::span<const Term> terms, const Layout& layout);
  Verdict hash_singles(std::span<const Term> terms, bool may_split);
  std::span<const Term> split_lists(std::span<const Term> terms);
  Verdict apply_settings(Single& single);
  void close_gaps();
  Verdict plan_features();
  [[nodiscard]] std::size_t end_of_field(std::size_t begin) const;
  void group_by_field();
  void plan_crosses();
  void list_features();
  [[nodiscard]] Verdict check_crossed_amounts() const;
  void make_room(std::size_t features);
  void hash_crosses();
  void combine_all_pairs(std::uint32_t* out, auto number_of, auto combine);

  FieldCache fields_;
  Speller speller_;
  RowHasher row_hasher_;
  bool takes_any_value_;  ///< It can refuse terms only for being more than `max_features`.
  std::size_t safe_bytes_;

  // Of the last layout:
  std::uint64_t layout_id_ = 0;
  std::vector<Column> by_column_;
  std::vector<std::uint32_t> columns_;

  // By the place of each of the last terms:
  std::span<const Term> awaiting_singles_;
  std::vector<Field*> term_fields_;
  std::vector<std::uint64_t> seeds_;
  std::span<const std::uint32_t> left_;  ///< By the RowHasher. Only these have singles at first.

  bool in_place_ =
      false;  ///< Each of those terms is the single in its place, and there is no other.
  bool repeats_fields_ = false;
  bool valued_ = false;  ///< Some x is not 1.
  std::size_t size_ = 0;
  std::size_t crossable_ = 0;  ///< The singles before the newcomers.
  std::size_t crosses_ = 0;
  std::vector<Single> singles_;
  std::vector<Single> newcomers_;  ///< Values that their field's vocabulary lacks.
  std::vector<Run> runs_;
  std::vector<RunPair> crossed_runs_;
  FeatureStore store_;

  // Scratch:
  std::vector<Term> split_terms_;
  std::vector<std::uint32_t> split_columns_;
  std::vector<std::string_view> items_;
  std::vector<std::uint32_t> numbers_;
};

}  // namespace clickodds
