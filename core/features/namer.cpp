#include "core/features/namer.hpp"

#include <boost/unordered/unordered_flat_set.hpp>
#include <unordered_map>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"

namespace clickodds {
namespace {

struct AlreadyHashed {
  using is_avalanching = void;
  std::size_t operator()(FeatureKey key) const { return key; }
};
using KeySet = boost::unordered_flat_set<FeatureKey, AlreadyHashed>;

/// This many different values with a decimal point make a field look continuous.
constexpr std::size_t continuous_after = 100;

}  // namespace

struct NamedValues {
  KeySet keys;
  std::size_t fractions = 0;
};

struct Namer::Known {
  std::unordered_map<std::uint64_t, NamedValues> fields;
  NamedValues no_room;
  KeySet crosses;
};

Namer::Namer(const NameList& known) : known_(std::make_unique<Known>()) {
  known.for_each([&](const NameList::Name& name) {
    (name.is_cross ? known_->crosses : values_of(hash_text(name.field)).keys).insert(name.key);
    count_bytes(name);
  });
}

Namer::~Namer() = default;

NamedValues& Namer::values_of(std::uint64_t field_seed) {
  const bool has_room = known_->fields.size() < max_fields || known_->fields.contains(field_seed);
  return has_room ? known_->fields[field_seed] : known_->no_room;
}

void Namer::count_bytes(const NameList::Name& name) {
  bytes_ += sizeof(NameList::Entry) + name.field.size() + name.value.size();
}

void Namer::add_new(const Encoder& encoder, NameList& names) {
  for (const Single& single : encoder.singles()) {
    if (single.field->fully_named) continue;
    std::uint32_t& seen = recent_[single.key % recent_size];
    if (seen == (hash_of(single.key) | 1)) [[likely]]
      continue;
    seen = hash_of(single.key) | 1;
    add_single(single, names);
  }

  const auto crosses_fit = [&] {
    return known_->crosses.size() < max_crosses && bytes_ < max_bytes;
  };
  if (!encoder.settings().crossed() || !crosses_fit()) return;
  encoder.for_each_cross([&](const Single& a, const Single& b) {
    const FeatureKey key = cross_key(a.key, b.key);
    if (!crosses_fit() || !known_->crosses.insert(key).second) return;
    const auto [field, value] = cross_name(a, b);
    const NameList::Name name{key, field, value, true};
    names.add(name);
    count_bytes(name);
  });
}

void Namer::add_single(const Single& single, NameList& names) {
  Field& field = *single.field;
  if (field.named == nullptr) field.named = &values_of(field.seed);
  NamedValues& named = *field.named;
  if (named.keys.contains(single.key)) return;
  // A field's first value is named whatever the room, since names tell which fields were trained.
  field.fully_named = &named == &known_->no_room || named.keys.size() >= max_per_field ||
                      (bytes_ >= max_bytes && !named.keys.empty());
  if (field.fully_named) return;
  named.keys.insert(single.key);
  const NameList::Name name{single.key, single.field->name, single.value, false};
  names.add(name);
  count_bytes(name);

  const bool fraction = single.value.find('.') != single.value.npos && parse_number(single.value);
  if (fraction && ++named.fractions == continuous_after) continuous_.push_back(single.field->name);
}

}  // namespace clickodds
