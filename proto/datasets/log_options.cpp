#include "proto/datasets/log_options.hpp"

namespace clickodds {

ExpectedFields ExpectedFields::of(const FeatureSettings& settings, const NameList& names) {
  ExpectedFields fields{settings.bucket, settings.ignore, settings.bucket, settings.numeric,
                        settings.flatten};
  fields.used.insert(settings.numeric.begin(), settings.numeric.end());
  fields.used.insert(settings.spelling.exact.begin(), settings.spelling.exact.end());
  for (const auto& [a, b] : settings.crosses) fields.used.insert({a, b});
  names.for_each([&](const NameList::Name& name) {
    if (!name.is_cross && !fields.used.contains(name.field)) fields.used.emplace(name.field);
  });
  std::erase_if(fields.used, [&](const auto& field) { return fields.ignored.contains(field); });
  return fields;
}

void ExpectedFields::widen(const ExpectedFields& other) {
  used.insert(other.used.begin(), other.used.end());
  bucket.insert(other.bucket.begin(), other.bucket.end());
  numeric.insert(other.numeric.begin(), other.numeric.end());
  std::erase_if(ignored, [&](const std::string& field) { return !other.ignored.contains(field); });
}

}  // namespace clickodds
