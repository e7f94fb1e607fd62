#include "core/features/fields.hpp"

#include <algorithm>
#include <tuple>

#include "core/base/hash.hpp"
#include "core/features/spelling.hpp"

namespace clickodds {
namespace {

Field describe_field(const FeatureSettings& settings, std::string_view name) {
  Field field{.name = std::string(name), .seed = hash_text(name)};
  if (settings.bucket.contains(name)) field.kind = Field::Kind::bucket;
  if (settings.numeric.contains(name)) field.kind = Field::Kind::numeric;
  const auto drops_it = [&](std::string_view ignored) {
    return ignored == name || (settings.flatten && is_within(name, ignored));
  };
  if (std::ranges::any_of(settings.ignore, drops_it)) field.kind = Field::Kind::ignored;
  if (const auto found = settings.vocabularies.find(name); found != settings.vocabularies.end()) {
    field.vocabulary = &found->second;
  }
  for (const NameSet* named : {&settings.bucket, &settings.numeric, &settings.ignore}) {
    for (const std::string_view other : *named) {
      if (is_within(other, name)) field.parts.emplace(other.substr(name.size() + 1), other);
    }
  }
  field.exact = settings.spelling.exact.contains(name);
  field.plain = field.kind == Field::Kind::category && !field.exact &&
                field.vocabulary == nullptr && field.parts.empty();
  for (const auto& [a, b] : settings.crosses) {
    if (a == name) field.partners.push_back(hash_text(b));
    if (b == name) field.partners.push_back(hash_text(a));
  }
  std::ranges::sort(field.partners);
  return field;
}

}  // namespace

bool is_before_in_any_case(std::string_view a, std::string_view b) {
  return std::ranges::lexicographical_compare(a, b, {}, lower_case, lower_case);
}

FieldCache::FieldCache(FeatureSettings settings, const NameSet& trained)
    : settings_(std::move(settings)) {
  if (settings_.spelling.by_value) trained_.assign(trained.begin(), trained.end());
  std::ranges::stable_sort(trained_, is_before_in_any_case);
}

std::string_view FieldCache::as_trained(std::string_view name) const {
  const auto alike = std::ranges::equal_range(trained_, name, is_before_in_any_case);
  return alike.empty() || std::ranges::count(alike, name) > 0 ? name : alike.front();
}

NameSet FieldCache::names() const {
  NameSet names;
  for (const auto& [seed, field] : fields_) names.insert(field.name);
  return names;
}

bool FieldCache::forget_if_full() {
  constexpr std::size_t max_bytes = 4 << 20;  // Clients choose the names.
  if (bytes_ <= max_bytes) return false;
  fields_.clear();
  origin_.next = nullptr;
  bytes_ = 0;
  return true;
}

Field& FieldCache::find(Field& previous, std::string_view name) {
  // One field that is left out need not change what is expected next time.
  Field* const after_next = previous.next != nullptr ? previous.next->next : nullptr;
  if (after_next != nullptr && same_name(after_next->name, name)) return *after_next;

  auto entry = fields_.find(hash_text(name));
  if (entry == fields_.end()) {
    name = as_trained(name);
    bool added = false;
    std::tie(entry, added) = fields_.try_emplace(hash_text(name));
    if (added) {
      entry->second = describe_field(settings_, name);
      bytes_ += sizeof(Field) + name.size();
    }
  }
  previous.next = &entry->second;
  return entry->second;
}

}  // namespace clickodds
