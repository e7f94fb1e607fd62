#include "core/features/settings.hpp"

#include "core/base/failure.hpp"

namespace clickodds {

bool FeatureSettings::hashes_like(const FeatureSettings& other) const {
  FeatureSettings alike = other;
  alike.bits = bits;
  alike.interactions = interactions;
  alike.training_only = training_only;
  alike.cross_auto = cross_auto;
  return alike == *this;
}

void FeatureSettings::validate() const {
  if (bits < min_bits || bits > max_bits) {
    throw UsageError("--bits must be from {} to {}, not {}", min_bits, max_bits, bits);
  }
  for (const std::string& field : bucket) {
    if (numeric.contains(field)) throw UsageError("{} is in both --bucket and --numeric", field);
  }
  for (const std::string& field : spelling.exact) {
    if (bucket.contains(field) || numeric.contains(field))
      throw UsageError("{} is in --exact, so it cannot be in --bucket or --numeric", field);
  }
  for (const std::string& field : training_only) {
    if (ignore.contains(field))
      throw UsageError("{} is in both --training-only and --ignore", field);
  }
  for (const auto& [a, b] : crosses) {
    if (a == b) throw UsageError("--cross needs two different fields, not {}:{}", a, b);
    if (ignore.contains(a) || ignore.contains(b)) {
      throw UsageError("--cross {}:{} names a field that --ignore drops", a, b);
    }
  }
}

}  // namespace clickodds
