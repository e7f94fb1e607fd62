#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/features/features.hpp"
#include "core/features/fields.hpp"

namespace clickodds {

/// Tells features apart in 64 bits. The upper half is the feature's hash.
using FeatureKey = std::uint64_t;

constexpr std::uint32_t hash_of(FeatureKey key) {
  return static_cast<std::uint32_t>(key >> 32);
}

FieldId field_id(std::string_view field);

/// `value` is the value's name: after bucketing and the vocabulary, and empty for a number.
FeatureKey single_key(std::string_view field, std::string_view value);

/// Multiply-shift hashing of the two keys' lower halves: symmetric, and cheap to vectorize.
constexpr FeatureKey cross_key(FeatureKey a, FeatureKey b) {
  const auto hash = static_cast<std::uint32_t>(a | 1) * static_cast<std::uint32_t>(b | 1);
  return FeatureKey{hash} << 32 | (hash_of(a) + hash_of(b));
}

/// A term after the settings have been applied to it.
struct Single {
  Field* field;
  std::string_view value;
  float x;
  FeatureKey key;
};

struct FeatureName {
  std::string field;
  std::string value;
};

/// Joins the two sides with `:`, in the order of their fields' names.
FeatureName cross_name(const Single& a, const Single& b);

}  // namespace clickodds
