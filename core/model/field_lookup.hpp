#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/base/random.hpp"
#include "core/model/field_table.hpp"

namespace clickodds {

/// The hash of a chosen cross's value, from those of its parents' values.
constexpr std::uint32_t chosen_hash(std::uint32_t a, std::uint32_t b, std::uint32_t salt) {
  return scramble((std::uint64_t{a} << 32 | b) + salt * Random::golden) >> 32;
}

/// Finds an event's fields in a FieldTable, and makes its values of the chosen crosses. Most events
/// have the fields of the one before, and then finding costs one comparison. For one thread.
class FieldLookup {
 public:
  static constexpr std::uint32_t nowhere = UINT32_MAX;

  /// `elsewhere` are features of the same event that are scored apart, with their own crosses.
  void find(const FieldTable& table, const Features& features, const Features& elsewhere = {});

  /// One for each feature.
  [[nodiscard]] std::span<const FieldNumber> numbers() const { return numbers_; }
  /// The field of each feature that is not the first of its field.
  [[nodiscard]] std::span<const FieldNumber> repeats() const { return repeats_; }
  /// The expected fields that the event lacks.
  [[nodiscard]] std::span<const FieldNumber> absent() const { return absent_; }
  [[nodiscard]] bool has(FieldNumber n) const { return (present_[n / 64] >> n % 64 & 1) != 0; }
  /// By number, the place among the features of a field's value, or `nowhere` if it has none or
  /// several. Those that are `elsewhere` follow. It expires at the next call.
  std::span<const std::uint32_t> find_places(const FieldTable& table);
  /// Those of one of the crosses' parents.
  [[nodiscard]] std::array<std::uint32_t, 2> parent_places(std::size_t cross) const {
    return {recipes_[cross].a, recipes_[cross].b};
  }
  /// The chosen crosses whose parents each have one value, and the hashes of the crosses' values.
  [[nodiscard]] std::span<const FieldNumber> crosses() const { return crosses_; }
  [[nodiscard]] std::span<const std::uint32_t> cross_hashes() const { return cross_hashes_; }
  /// Whether a feature has no entry of its own.
  [[nodiscard]] bool uses_shared() const { return uses_shared_; }
  /// False for a stored event that does not say which fields it has.
  [[nodiscard]] bool knows_fields() const { return knows_fields_; }
  [[nodiscard]] bool has_training_only() const { return has_training_only_; }

 private:
  struct Found {
    FieldId id = no_field;
    FieldNumber number = 0;
    bool training_only = false;
  };

  struct Recipe {
    std::uint32_t a;
    std::uint32_t b;
    std::uint32_t salt;
  };

  void meet_table(const FieldTable& table);
  Found& find_in_table(const FieldTable& table, FieldId id, bool is_cross);
  void find_anew(const FieldTable& table, const Features& features);
  void find_crosses(const FieldTable& table);

  // What the answer is for:
  std::uint64_t shape_ = 0;
  std::size_t table_size_ = 0;
  std::size_t singles_ = 0;
  std::vector<FieldId> ids_;
  std::vector<FieldId> elsewhere_;

  std::vector<FieldNumber> numbers_;
  std::vector<FieldNumber> repeats_;
  std::vector<FieldNumber> absent_;
  std::vector<std::uint32_t> places_;  ///< By number.
  std::vector<FieldNumber> crosses_;
  std::vector<Recipe> recipes_;  ///< One for each of those.
  std::vector<std::uint32_t> cross_hashes_;
  bool knows_fields_ = true;
  bool uses_shared_ = false;
  bool has_training_only_ = false;

  // For the table as it is shaped now:
  std::array<Found, 4096> recent_;       ///< By the lowest bits of the id.
  std::vector<std::uint64_t> expected_;  ///< A bit for each number.
  std::vector<std::uint64_t> present_;
};

}  // namespace clickodds
