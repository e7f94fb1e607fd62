#include "core/features/namer.hpp"

#include <numeric>

#include "core/base/cloned.hpp"
#include "core/base/hash.hpp"
#include "core/base/text.hpp"

namespace clickodds {
namespace {

/// This many different values with a decimal point make a field look continuous.
constexpr std::size_t continuous_after = 100;

}  // namespace

Namer::Namer(const NameList& known) {
  known.for_each([&](const NameList::Name& name) {
    (name.is_cross ? crosses_ : values_of(hash_text(name.field)).keys).add(name.key);
    count_bytes(name);
  });
}

NamedValues& Namer::values_of(std::uint64_t field_seed) {
  const bool has_room = fields_.size() < max_fields || fields_.contains(field_seed);
  return has_room ? fields_[field_seed] : no_room_;
}

void Namer::count_bytes(const NameList::Name& name) {
  bytes_ += sizeof(NameList::Entry) + name.field.size() + name.value.size();
}

CLICKODDS_CLONED void Namer::add_new(const Encoder& encoder, const Features& features, bool click,
                                     NameList& names) {
  const std::span singles = features.hashes.first(features.singles);
  if (bytes_ > complete_bytes && !click && std::reduce(singles.begin(), singles.end()) % 8 != 0)
    return;
  for (const Single& single : encoder.singles()) {
    const Field& field = *single.field;
    if (field.fully_named) continue;
    if (field.named == nullptr || !field.named->keys.contains(single.key)) [[unlikely]]
      add_single(single, names);
  }
  if (encoder.settings().crossed()) add_crosses(encoder, names);
}

[[gnu::noinline]] void Namer::add_crosses(const Encoder& encoder, NameList& names) {
  const auto crosses_fit = [&] { return crosses_.size() < max_crosses && bytes_ < max_bytes; };
  if (!crosses_fit()) return;
  encoder.for_each_cross([&](const Single& a, const Single& b) {
    const FeatureKey key = cross_key(a.key, b.key);
    if (!crosses_fit() || !crosses_.add(key)) return;
    const auto [field, value] = cross_name(a, b);
    const NameList::Name name{key, field, value, true};
    names.add(name);
    count_bytes(name);
  });
}

[[gnu::noinline]] void Namer::add_single(const Single& single, NameList& names) {
  Field& field = *single.field;
  if (field.named == nullptr) field.named = &values_of(field.seed);
  NamedValues& named = *field.named;
  if (named.keys.contains(single.key)) return;
  // A field's first value is named whatever the room, since names tell which fields were trained.
  field.fully_named = &named == &no_room_ || named.keys.size() >= max_per_field ||
                      (bytes_ >= max_bytes && named.keys.size() > 0);
  if (field.fully_named) return;
  named.keys.add(single.key);
  const NameList::Name name{single.key, single.field->name, single.value, false};
  names.add(name);
  count_bytes(name);

  const bool fraction = single.value.find('.') != single.value.npos && parse_number(single.value);
  if (fraction && ++named.fractions == continuous_after) continuous_.push_back(single.field->name);
}

}  // namespace clickodds
