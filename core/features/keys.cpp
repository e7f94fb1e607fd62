#include "core/features/keys.hpp"

#include "core/base/hash.hpp"

namespace clickodds {

FieldId field_id(std::string_view field) {
  return hash_of(hash_text(field));
}

FeatureKey single_key(std::string_view field, std::string_view value) {
  return hash_text(value, hash_text(field));
}

FeatureName cross_name(const Single& a, const Single& b) {
  if (b.field->name < a.field->name) return cross_name(b, a);
  return {(a.field->name + ':').append(b.field->name),
          (std::string(a.value) + ':').append(b.value)};
}

}  // namespace clickodds
