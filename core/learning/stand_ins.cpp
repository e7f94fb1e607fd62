#include "core/learning/stand_ins.hpp"

#include "core/features/keys.hpp"

namespace clickodds {

StandIns::StandIns(const FieldTable& old, const Model& next, const Retirement& retirement) {
  for (const FieldNumber n : next.fields.expected()) {
    const FieldEntry& entry = next.fields[n];
    const bool is_cross = entry.is_cross != 0;
    const FieldNumber before = old.number_of(entry.id, is_cross);
    const bool was_made = before >= FieldTable::first_own && old[before].chosen == 0 &&
                          !retirement.retires(entry.id, is_cross);
    if (entry.chosen == 0 && !was_made)
      (is_cross ? crosses_ : singles_).push_back(stand_in_for(entry.id, next));
  }
}

/// A number has no values to choose from, so its mean stands in.
StandIns::StandIn StandIns::stand_in_for(FieldId field, const Model& model) {
  for (const std::string& name : model.features().numeric) {
    const std::uint32_t hash = hash_of(single_key(name, ""));
    const auto history = model.amounts.find(model.index_of(hash));
    if (field_id(name) == field && history != model.amounts.end())
      return {field, hash, static_cast<float>(history->second.mean)};
  }
  return {field, hash_of(scramble(field)), 1};
}

Features StandIns::add_to(const Features& features) {
  if (empty() || features.fields.empty()) return features;
  present_.clear();
  present_.insert(features.fields.begin(), features.fields.end());
  store_.clear();
  append(features, 0, features.singles, singles_);
  const std::size_t singles = store_.hashes.size();
  append(features, features.singles, features.hashes.size(), crosses_);
  if (std::ranges::count(store_.values, 1.0F) == std::ssize(store_.values)) store_.values.clear();
  return {store_.hashes, store_.values, singles, store_.fields};
}

void StandIns::append(const Features& features, std::size_t begin, std::size_t end,
                      std::span<const StandIn> wanted) {
  const auto add = [this](std::uint32_t hash, float x, FieldId id) {
    store_.hashes.push_back(hash);
    store_.values.push_back(x);
    store_.fields.push_back(id);
  };
  for (std::size_t i = begin; i < end; ++i)
    add(features.hashes[i], features.x(i), features.fields[i]);
  for (const auto& [field, hash, x] : wanted) {
    if (!present_.contains(field)) add(hash, x, field);
  }
}

}  // namespace clickodds
