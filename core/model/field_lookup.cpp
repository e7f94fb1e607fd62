#include "core/model/field_lookup.hpp"

#include <algorithm>
#include <bit>

namespace clickodds {
namespace {

/// Returns whether it was set before.
bool set_bit(std::uint64_t* words, FieldNumber n) {
  const std::uint64_t before = words[n / 64];
  words[n / 64] = before | std::uint64_t{1} << n % 64;
  return (before >> n % 64 & 1) != 0;
}

}  // namespace

void FieldLookup::find(const FieldTable& table, const Features& features,
                       std::span<const FieldId> elsewhere) {
  if (shape_ != table.contents().shape || table_size_ != table.size()) [[unlikely]] {
    meet_table(table);
  } else if (singles_ == features.singles && numbers_.size() == features.hashes.size() &&
             same_ids(ids_, features.fields) && same_ids(elsewhere_, elsewhere)) {
    return;
  }
  singles_ = features.singles;
  ids_.assign(features.fields.begin(), features.fields.end());
  elsewhere_.assign(elsewhere.begin(), elsewhere.end());
  find_anew(table, features);
}

void FieldLookup::meet_table(const FieldTable& table) {
  shape_ = table.contents().shape;
  table_size_ = table.size();
  recent_.fill({});
  expected_.assign(table.size() / 64 + 1, 0);
  for (const FieldNumber n : table.expected()) set_bit(expected_.data(), n);
}

void FieldLookup::find_anew(const FieldTable& table, const Features& features) {
  present_.assign(expected_.size(), 0);
  numbers_.resize(features.hashes.size());
  repeats_.clear();
  absent_.clear();
  uses_shared_ = false;
  knows_fields_ = true;
  bool has_training_only = false;
  std::uint64_t* const present = present_.data();
  for (std::size_t i = 0; FieldNumber& number : numbers_) {
    const FieldId id = features.field(i);
    Found& found = recent_[id % recent_.size()];
    if (found.id != id || found.number < FieldTable::first_own) [[unlikely]] {
      const FieldNumber n = table.number_of(id, i >= features.singles);
      found = {id, n, table[n].training_only != 0};
      knows_fields_ &= id != no_field;
      uses_shared_ |= n < FieldTable::first_own;
    }
    number = found.number;
    has_training_only |= found.training_only;
    if (set_bit(present, found.number)) repeats_.push_back(found.number);
    ++i;
  }
  has_training_only_ = has_training_only;
  if (!knows_fields_) return;
  for (const FieldId id : elsewhere_) set_bit(present, table.number_of(id, false));
  for (std::size_t word = 0; word < expected_.size(); ++word) {
    for (std::uint64_t rest = expected_[word] & ~present[word]; rest != 0; rest &= rest - 1)
      absent_.push_back(64 * word + std::countr_zero(rest));
  }
}

}  // namespace clickodds
