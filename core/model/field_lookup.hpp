#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/model/field_table.hpp"

namespace clickodds {

/// Finds an event's fields in a FieldTable. Most events have the fields of the one before, and then
/// it costs one comparison. For one thread.
class FieldLookup {
 public:
  /// `elsewhere` are fields of the same event that are scored apart, and so are not absent.
  void find(const FieldTable& table, const Features& features,
            std::span<const FieldId> elsewhere = {});

  /// One for each feature.
  [[nodiscard]] std::span<const FieldNumber> numbers() const { return numbers_; }
  /// The field of each feature that is not the first of its field.
  [[nodiscard]] std::span<const FieldNumber> repeats() const { return repeats_; }
  /// The expected fields that the event lacks.
  [[nodiscard]] std::span<const FieldNumber> absent() const { return absent_; }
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

  void meet_table(const FieldTable& table);
  void find_anew(const FieldTable& table, const Features& features);

  // What the answer is for:
  std::uint64_t shape_ = 0;
  std::size_t table_size_ = 0;
  std::size_t singles_ = 0;
  std::vector<FieldId> ids_;
  std::vector<FieldId> elsewhere_;

  std::vector<FieldNumber> numbers_;
  std::vector<FieldNumber> repeats_;
  std::vector<FieldNumber> absent_;
  bool knows_fields_ = true;
  bool uses_shared_ = false;
  bool has_training_only_ = false;

  // For the table as it is shaped now:
  std::array<Found, 1024> recent_;       ///< By the lowest bits of the id.
  std::vector<std::uint64_t> expected_;  ///< A bit for each number.
  std::vector<std::uint64_t> present_;
};

}  // namespace clickodds
