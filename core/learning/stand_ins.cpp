#include "core/learning/stand_ins.hpp"

#include "core/features/keys.hpp"
#include "core/features/retirement.hpp"

namespace clickodds {

StandIns::StandIns(const State& next, const FeatureSettings& hashed_by) {
  const Retirement unmade(next.model.features(), hashed_by, next.names);
  for (const FieldNumber n : next.model.fields.expected()) {
    const FieldEntry& entry = next.model.fields[n];
    if (entry.chosen == 0 && unmade.retires(entry.id, entry.is_cross != 0))
      (entry.is_cross != 0 ? crosses_ : singles_).push_back(entry.id);
  }
}

Features StandIns::add_to(const Features& features) {
  if (empty() || features.fields.empty()) return features;
  store_.clear();
  append(features, 0, features.singles, singles_);
  append(features, features.singles, features.hashes.size(), crosses_);
  if (features.values.empty()) store_.values.clear();
  return {store_.hashes, store_.values, features.singles + singles_.size(), store_.fields};
}

void StandIns::append(const Features& features, std::size_t begin, std::size_t end,
                      std::span<const FieldId> missing) {
  const auto add = [this](std::uint32_t hash, float x, FieldId id) {
    store_.hashes.push_back(hash);
    store_.values.push_back(x);
    store_.fields.push_back(id);
  };
  for (std::size_t i = begin; i < end; ++i)
    add(features.hashes[i], features.x(i), features.fields[i]);
  for (const FieldId id : missing) add(hash_of(scramble(id)), 1, id);
}

}  // namespace clickodds
