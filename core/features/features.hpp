#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace clickodds {

/// A view of one event's hashed features. A hash's top bits are its slot in the weight table.
struct Features {
  std::span<const std::uint32_t> hashes;  ///< The single features, then the crosses.
  std::span<const float> values;          ///< One for each hash, or none when all are 1.
  std::size_t singles = 0;
  /// For each single feature, a hash of its field's name. Only for a model with interactions.
  std::span<const std::uint32_t> fields;
  /// As many hashes as these, of what is likely to be learned soon; or null. For prefetching.
  const std::uint32_t* upcoming = nullptr;

  [[nodiscard]] float x(std::size_t i) const { return values.empty() ? 1 : values[i]; }
};

/// The features of many events, end to end.
struct FeatureStore {
  std::vector<std::uint32_t> hashes;
  std::vector<float> values;
  std::vector<std::uint32_t> fields;

  void append(const Features& features) {
    hashes.insert(hashes.end(), features.hashes.begin(), features.hashes.end());
    values.insert(values.end(), features.values.begin(), features.values.end());
    fields.insert(fields.end(), features.fields.begin(), features.fields.end());
  }

  void clear() {
    hashes.clear();
    values.clear();
    fields.clear();
  }
};

}  // namespace clickodds
