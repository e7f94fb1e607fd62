#include "core/features/retirement.hpp"

#include <algorithm>
#include <ranges>

#include "core/features/namer.hpp"

namespace clickodds {
namespace {

Field::Kind kind_under(FieldCache& cache, const NameList::Name& name) {
  cache.forget_if_full();
  Field& field = cache.after(cache.origin(), name.field);
  const auto part = field.parts.find(name.value);
  return part == field.parts.end() ? field.kind : cache.after(field, part->second).kind;
}

bool had_room_for_all(const NameList& names) {
  std::map<std::string_view, std::size_t> values;
  std::size_t crosses = 0;
  names.for_each(
      [&](const NameList::Name& name) { ++(name.is_cross ? crosses : values[name.field]); });
  return std::span(names.entries).size_bytes() + names.text.size() < Namer::complete_bytes &&
         values.size() < Namer::max_fields && crosses < Namer::max_crosses &&
         std::ranges::all_of(
             values | std::views::values,
             [](std::size_t count) { return count < Namer::max_per_field; });
}

}  // namespace

Retirement::Retirement(const FeatureSettings& from, const FeatureSettings& to,
                       const NameList& names)
    : all_are_named(had_room_for_all(names)), crosses_all_(to.cross_all) {
  FieldCache before(from);
  FieldCache after(to);
  const auto is_reread = [&](const NameList::Name& name) {
    return kind_under(before, name) != kind_under(after, name);
  };
  NameSet all;
  names.add_fields_to(all);
  for (const std::string& field : all) {
    if (!is_reread({.field = field})) continue;
    fields.insert(field);
    ids_.insert(field_id(field));
    if (!from.crossed()) continue;
    for (const std::string& other : all) ids_.insert(cross_id(field_id(field), field_id(other)));
  }
  for (const auto& [a, b] : to.crosses) named_crosses_.insert(cross_id(field_id(a), field_id(b)));

  names.for_each([&](const NameList::Name& name) {
    const bool goes = name.is_cross ? retires(field_id(name, all), true) : is_reread(name);
    (goes ? retired : kept).add(name);
    if (goes) hashes_.insert(hash_of(name.key));
  });
}

bool Retirement::retires(FieldId id, bool is_cross) const {
  return ids_.contains(id) || (is_cross && !crosses_all_ && !named_crosses_.contains(id));
}

Features Retirement::strip(const Features& features) {
  return store_.keep(features, [&](std::size_t i) {
    const FieldId id = features.field(i);
    return !hashes_.contains(features.hashes[i]) &&
           (id == no_field || !retires(id, i >= features.singles));
  });
}

}  // namespace clickodds
