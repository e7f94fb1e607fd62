#include "core/features/retirement.hpp"

#include <algorithm>
#include <ranges>

#include "core/features/namer.hpp"

namespace clickodds {
namespace {

Field::Kind kind_under(FieldCache& cache, const NameList::Name& name) {
  Field& field = cache.after(cache.start(), name.field);
  const auto part = field.parts.find(name.value);
  return part == field.parts.end() ? field.kind : cache.after(field, part->second).kind;
}

}  // namespace

Retirement::Retirement(const FeatureSettings& from, const FeatureSettings& to,
                       const NameList& names) {
  FieldCache before(from);
  FieldCache after(to);
  const auto is_reread = [&](const NameList::Name& name) {
    return kind_under(before, name) != kind_under(after, name);
  };
  std::map<std::string_view, std::size_t> values;
  std::size_t crosses = 0;
  names.for_each(
      [&](const NameList::Name& name) { ++(name.is_cross ? crosses : values[name.field]); });

  // A field's own name may have a colon in it.
  const auto is_still_crossed = [&](std::string_view pair) {
    for (std::size_t at = pair.find(':'); at != pair.npos; at = pair.find(':', at + 1)) {
      const std::string a(pair.substr(0, at));
      const std::string b(pair.substr(at + 1));
      if (!values.contains(a) || !values.contains(b)) continue;
      return (to.cross_all || to.crosses.contains({a, b})) && !is_reread({.field = a}) &&
             !is_reread({.field = b});
    }
    return false;
  };
  names.for_each([&](const NameList::Name& name) {
    const bool stays = name.is_cross ? is_still_crossed(name.field) : !is_reread(name);
    (stays ? kept : retired).add(name);
    stays_[hash_of(name.key)] |= stays;
    if (!stays && !name.is_cross) fields.emplace(name.field);
  });

  const bool had_room =
      std::span(names.entries).size_bytes() + names.text.size() < Namer::complete_bytes &&
      values.size() < Namer::max_fields;
  const auto is_named = [&](std::string_view field) {
    return values.at(field) < (had_room ? Namer::max_per_field : Namer::few);
  };
  const bool crosses_are_named = had_room && crosses < Namer::max_crosses;
  const bool crosses_stay =
      fields.empty() &&
      (to.cross_all || (!from.cross_all && std::ranges::includes(to.crosses, from.crosses)));
  all_are_named = crosses_are_named && std::ranges::all_of(values | std::views::keys, is_named);
  fields_are_named_ = std::ranges::all_of(fields, is_named);
  unnamed_crosses_stay_ = crosses_are_named || crosses_stay;
}

Features Retirement::strip(const Features& features) {
  if (retired.entries.empty() && unnamed_crosses_stay_) return features;
  // An event that has a named value for each retired field is unlikely to have another.
  const auto is_retired = [&](std::uint32_t hash) {
    const auto named = stays_.find(hash);
    return named != stays_.end() && !named->second;
  };
  const bool unnamed_singles_stay =
      fields_are_named_ || std::ranges::count_if(features.hashes.first(features.singles),
                                                 is_retired) >= std::ssize(fields);
  store_.clear();
  std::size_t singles = 0;
  for (std::size_t i = 0; i < features.hashes.size(); ++i) {
    const bool is_single = i < features.singles;
    const auto named = stays_.find(features.hashes[i]);
    const bool unnamed_stays = is_single ? unnamed_singles_stay : unnamed_crosses_stay_;
    if (!(named == stays_.end() ? unnamed_stays : named->second)) continue;
    singles += is_single ? 1 : 0;
    store_.hashes.push_back(features.hashes[i]);
    if (!features.values.empty()) store_.values.push_back(features.values[i]);
    if (i < features.fields.size()) store_.fields.push_back(features.fields[i]);
  }
  return {store_.hashes, store_.values, singles, store_.fields};
}

}  // namespace clickodds
