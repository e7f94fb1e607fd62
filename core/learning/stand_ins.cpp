#include "core/learning/stand_ins.hpp"

#include "core/features/keys.hpp"

namespace clickodds {

StandIns::StandIns(const FieldTable& old, const FieldTable& next, const Retirement& retirement) {
  for (const FieldNumber n : next.expected()) {
    const FieldEntry& entry = next[n];
    const bool is_cross = entry.is_cross != 0;
    const FieldNumber before = old.number_of(entry.id, is_cross);
    const bool was_made = before >= FieldTable::first_own && old[before].chosen == 0 &&
                          !retirement.retires(entry.id, is_cross);
    if (entry.chosen == 0 && !was_made) (is_cross ? crosses_ : singles_).push_back(entry.id);
  }
}

Features StandIns::add_to(const Features& features) {
  if (empty() || features.fields.empty()) return features;
  present_.clear();
  present_.insert(features.fields.begin(), features.fields.end());
  store_.clear();
  append(features, 0, features.singles, singles_);
  const std::size_t singles = store_.hashes.size();
  append(features, features.singles, features.hashes.size(), crosses_);
  if (features.values.empty()) store_.values.clear();
  return {store_.hashes, store_.values, singles, store_.fields};
}

void StandIns::append(const Features& features, std::size_t begin, std::size_t end,
                      std::span<const FieldId> wanted) {
  const auto add = [this](std::uint32_t hash, float x, FieldId id) {
    store_.hashes.push_back(hash);
    store_.values.push_back(x);
    store_.fields.push_back(id);
  };
  for (std::size_t i = begin; i < end; ++i)
    add(features.hashes[i], features.x(i), features.fields[i]);
  for (const FieldId id : wanted) {
    if (!present_.contains(id)) add(hash_of(scramble(id)), 1, id);
  }
}

}  // namespace clickodds
