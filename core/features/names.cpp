#include "core/features/names.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "core/features/spelling.hpp"

namespace clickodds {

void NameList::add(const Name& name, bool replaces) {
  if (!name.fits()) return;
  entries.push_back({name.key, static_cast<std::uint16_t>(name.field.size()),
                     static_cast<std::uint16_t>(name.value.size()), name.is_cross, replaces});
  text.append(name.field).append(name.value);
  replacement_bytes += replaces ? name.bytes() : 0;
}

void NameList::append(const NameList& more) {
  entries.insert(entries.end(), more.entries.begin(), more.entries.end());
  text += more.text;
  replacement_bytes += more.replacement_bytes;
}

void NameList::clear() {
  entries.clear();
  text.clear();
  replacement_bytes = 0;
}

bool NameList::consistent() const {
  std::size_t size = 0;
  for (const Entry& entry : entries) size += entry.field_size + entry.value_size;
  return size == text.size();
}

void NameList::count_replacements() {
  replacement_bytes = 0;
  for (const Entry& entry : entries) replacement_bytes += entry.replaces != 0 ? entry.bytes() : 0;
}

void NameList::for_each_given(const std::function<void(const Name&)>& visit) const {
  std::string_view rest = text;
  for (const Entry& entry : entries) {
    visit({entry.key, rest.substr(0, entry.field_size),
           rest.substr(entry.field_size, entry.value_size), entry.is_cross != 0});
    rest.remove_prefix(entry.field_size + entry.value_size);
  }
}

void NameList::for_each(const std::function<void(const Name&)>& visit) const {
  if (replacement_bytes == 0) return for_each_given(visit);
  boost::unordered_flat_map<std::string_view, std::size_t> of_fields;
  std::size_t of_crosses = 0;
  const auto replaced = [&](const Name& name) -> std::size_t& {
    return name.is_cross ? of_crosses : of_fields[name.field];
  };
  auto entry = entries.begin();
  for_each_given([&](const Name& name) {
    if (entry++->replaces != 0) ++replaced(name);
  });
  for_each_given([&](const Name& name) {
    std::size_t& left = replaced(name);
    if (left == 0) return visit(name);
    --left;
  });
}

NameList NameList::without_replaced() const {
  NameList rest;
  for_each([&](const Name& name) { rest.add(name); });
  return rest;
}

void NameList::add_fields_to(NameSet& fields) const {
  for_each_given([&](const Name& name) {
    if (!name.is_cross && !fields.contains(name.field)) fields.emplace(name.field);
  });
}

FieldId field_id(const NameList::Name& name, const NameSet& fields) {
  const std::string_view pair = name.field;
  if (!name.is_cross) return field_id(pair);
  // A field's own name may have a colon in it.
  for (std::size_t at = pair.find(':'); at != pair.npos; at = pair.find(':', at + 1)) {
    const std::string_view a = pair.substr(0, at);
    const std::string_view b = pair.substr(at + 1);
    if (fields.contains(a) && fields.contains(b)) return cross_id(field_id(a), field_id(b));
  }
  return no_field;
}

NameSet training_only_fields(const FeatureSettings& settings, const NameList& names) {
  NameSet fields = settings.training_only;
  if (!settings.flatten || fields.empty()) return fields;
  for (const std::string& field : names.fields()) {
    const auto holds_it = [&](const std::string& named) { return is_within(field, named); };
    if (std::ranges::any_of(settings.training_only, holds_it)) fields.insert(field);
  }
  return fields;
}

}  // namespace clickodds
