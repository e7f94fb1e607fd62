#include "core/features/namer.hpp"

#include "core/base/hash.hpp"
#include "core/base/text.hpp"

namespace clickodds {
namespace {

/// This many different values with a decimal point make a field look continuous.
constexpr std::size_t continuous_after = 100;

/// For fields with few values, and for names that are longer than those they replace.
constexpr std::size_t reserve_bytes = Namer::max_bytes / 8;

}  // namespace

Namer::Namer(const NameList& known, std::size_t number) : number_(number) {
  known.for_each([&](const NameList::Name& name) {
    remember(name, name.is_cross ? crosses_ : group_of(hash_text(name.field)));
  });
}

NameGroup& Namer::group_of(std::uint64_t field_seed) {
  if (fields_.size() == max_fields && !fields_.contains(field_seed)) return no_room_;
  return fields_.try_emplace(field_seed, NameGroup{max_per_field}).first->second;
}

/// A field's first value is named whatever the room, since names tell which fields were trained.
bool Namer::is_full(const NameGroup& group) const {
  const std::size_t count = group.keys.size();
  const std::size_t room = max_bytes + (count < few ? reserve_bytes : 0);
  return count >= group.quota || (bytes_ >= room && count > 0);
}

void Namer::add_new(Encoder& encoder, bool click, std::uint64_t serial, NameList& names) {
  if (!names_all() && !always_looks_at(click, serial)) return;
  const bool sampled = is_one_in(sample_for_values, serial);
  for (const Single& single : encoder.singles()) {
    NameGroup*& group = single.field->named[number_];
    if (group == nullptr) group = &group_of(single.field->seed);
    if ((sampled || !is_full(*group)) && !group->keys.contains(single.key))
      add_single(single, names);
  }
  if (encoder.settings().crossed())
    add_crosses(encoder, is_one_in(sample_for_crosses, serial), names);
}

void Namer::add_single(const Single& single, NameList& names) {
  const Field& field = *single.field;
  NameGroup& group = *field.named[number_];
  if (&group == &no_room_) return;
  if (!add({single.key, field.name, single.value, false}, group, names)) return;
  const bool fraction = single.value.find('.') != single.value.npos && parse_number(single.value);
  if (fraction && ++group.fractions == continuous_after) continuous_.push_back(field.name);
}

void Namer::add_crosses(const Encoder& encoder, bool may_replace, NameList& names) {
  if (is_full(crosses_) && !may_replace) return;
  encoder.for_each_cross([&](const Single& a, const Single& b) {
    const FeatureKey key = cross_key(a.key, b.key);
    if (crosses_.keys.contains(key)) return;
    const auto [field, value] = cross_name(a, b);
    add({key, field, value, true}, crosses_, names);
  });
}

bool Namer::add(const NameList::Name& name, NameGroup& group, NameList& names) {
  if (!name.fits()) return false;
  const bool replaces = is_full(group);
  if (replaces) {
    const NameGroup::Known oldest = group.order.front();
    if (name.bytes() > oldest.bytes && bytes_ > max_bytes + reserve_bytes) return false;
    group.keys.erase(oldest.key);
    group.order.pop_front();
    bytes_ -= oldest.bytes;
  }
  remember(name, group);
  names.add(name, replaces);
  return true;
}

void Namer::remember(const NameList::Name& name, NameGroup& group) {
  group.keys.insert(name.key);
  group.order.push_back({name.key, name.bytes()});
  bytes_ += name.bytes();
}

}  // namespace clickodds
