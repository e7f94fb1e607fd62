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
                       const Features& elsewhere) {
  const bool same_table = shape_ == table.contents().shape && table_size_ == table.size();
  if (!same_table) [[unlikely]]
    meet_table(table);
  if (!same_table || singles_ != features.singles || numbers_.size() != features.hashes.size() ||
      !same_ids(ids_, features.fields) || !same_ids(elsewhere_, elsewhere.fields)) {
    singles_ = features.singles;
    ids_.assign(features.fields.begin(), features.fields.end());
    elsewhere_.assign(elsewhere.fields.begin(), elsewhere.fields.end());
    find_anew(table, features);
  }
  const auto hash_at = [&](std::size_t place) {
    const std::size_t own = features.hashes.size();
    return place < own ? features.hashes[place] : elsewhere.hashes[place - own];
  };
  for (std::uint32_t* hash = cross_hashes_.data(); const auto& [a, b, salt] : recipes_)
    *hash++ = chosen_hash(hash_at(a), hash_at(b), salt);
}

std::span<const std::uint32_t> FieldLookup::find_places(const FieldTable& table) {
  constexpr std::uint32_t several = nowhere - 1;
  places_.assign(table.size(), nowhere);
  std::uint32_t place = 0;
  const auto add = [&](FieldNumber n) {
    places_[n] = places_[n] == nowhere ? place : several;
    ++place;
  };
  for (const FieldNumber n : numbers_) add(n);
  for (const FieldId id : elsewhere_) add(table.number_of(id, false));
  std::ranges::replace(places_, several, nowhere);
  return places_;
}

void FieldLookup::find_crosses(const FieldTable& table) {
  const std::span places = find_places(table);
  for (const FieldNumber n : table.chosen()) {
    const std::uint32_t a = places[table[n].parents[0]];
    const std::uint32_t b = places[table[n].parents[1]];
    if (a == nowhere || b == nowhere) continue;
    set_bit(present_.data(), n);
    if (std::min(a, b) >= numbers_.size()) continue;
    crosses_.push_back(n);
    recipes_.push_back({a, b, table[n].salt});
  }
  cross_hashes_.resize(crosses_.size());
}

void FieldLookup::meet_table(const FieldTable& table) {
  shape_ = table.contents().shape;
  table_size_ = table.size();
  recent_.fill({});
  expected_.assign(table.size() / 64 + 1, 0);
  for (const FieldNumber n : table.expected()) set_bit(expected_.data(), n);
}

[[gnu::noinline]] FieldLookup::Found& FieldLookup::find_in_table(const FieldTable& table,
                                                                 FieldId id, bool is_cross) {
  const FieldNumber n = table.number_of(id, is_cross);
  knows_fields_ &= id != no_field;
  uses_shared_ |= n < FieldTable::first_own;
  return recent_[id % recent_.size()] = {id, n, table[n].training_only != 0};
}

void FieldLookup::find_anew(const FieldTable& table, const Features& features) {
  present_.assign(expected_.size(), 0);
  numbers_.resize(features.hashes.size());
  repeats_.clear();
  absent_.clear();
  crosses_.clear();
  recipes_.clear();
  cross_hashes_.clear();
  uses_shared_ = false;
  knows_fields_ = true;
  bool has_training_only = false;
  std::uint64_t* const present = present_.data();
  std::uint64_t first_word = 0;  // In a register, so that no field waits for the last one's store.
  const std::span ids = features.fields;
  for (std::size_t i = 0; FieldNumber& number : numbers_) {
    const FieldId id = ids.empty() ? no_field : ids[i];
    Found* found = &recent_[id % recent_.size()];
    if (found->id != id || found->number < FieldTable::first_own) [[unlikely]]
      found = &find_in_table(table, id, i >= features.singles);
    const FieldNumber n = number = found->number;
    has_training_only |= found->training_only;
    if (n < 64 ? set_bit(&first_word, n % 64) : set_bit(present, n)) [[unlikely]]
      repeats_.push_back(n);
    ++i;
  }
  present[0] = first_word;
  has_training_only_ = has_training_only;
  if (!knows_fields_) return;
  if (!table.chosen().empty()) find_crosses(table);
  for (const FieldId id : elsewhere_) set_bit(present, table.number_of(id, false));
  for (std::size_t word = 0; word < expected_.size(); ++word) {
    for (std::uint64_t rest = expected_[word] & ~present[word]; rest != 0; rest &= rest - 1)
      absent_.push_back(64 * word + std::countr_zero(rest));
  }
}

}  // namespace clickodds
