#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/crosses.hpp"
#include "core/features/event.hpp"
#include "core/features/keys.hpp"
#include "core/features/row_hasher.hpp"
#include "core/features/speller.hpp"

namespace clickodds {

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
    if (crosses_.size() != 0) hash_crosses();
    const std::size_t all = size_ + crosses_.size();
    return {std::span(store_.hashes).first(all), std::span(store_.values).first(valued_ ? all : 0),
            size_, std::span(store_.fields).first(all)};
  }
  /// They are only made when they are asked for.
  std::span<const Single> singles();
  /// True only if the singles have the fields of the last terms' singles, in the same order.
  [[nodiscard]] bool repeats_fields() const { return repeats_fields_; }

  /// Calls `visit(a, b)` for each cross, in the order of `hash`.
  void for_each_cross(auto visit) const { crosses_.for_each(singles_.data(), visit); }

 private:
  /// What a RowHasher needs of a field is here too, so that a row's lie close together.
  struct Column {
    Field* field = nullptr;  ///< Null until a term has had it.
    std::uint64_t seed = 0;
    FieldId id = no_field;
  };

  bool find_fields(std::span<const Term> terms, const Layout& layout);
  Verdict hash_singles(std::span<const Term> terms, bool may_split);
  std::span<const Term> split_lists(std::span<const Term> terms);
  Verdict apply_settings(Single& single);
  void put(std::size_t place, const Single& single);
  void close_gaps();
  Verdict plan_features();
  void make_room(std::size_t features);
  void hash_crosses();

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

  /// Each of those terms is the single in its place, and there is no other.
  bool in_place_ = false;
  bool repeats_fields_ = false;
  bool valued_ = false;   ///< Some x is not 1.
  std::size_t size_ = 0;  ///< Of the singles.
  std::vector<Single> singles_;
  std::vector<Single> newcomers_;          ///< Values that their field's vocabulary lacks.
  Crosses crosses_{settings().cross_all};  ///< Of the singles before those.
  FeatureStore store_;

  // Scratch:
  std::vector<Term> split_terms_;
  std::vector<std::uint32_t> split_columns_;
  std::vector<std::string_view> items_;
};

}  // namespace clickodds
