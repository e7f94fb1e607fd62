#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "core/features/encoder.hpp"

namespace clickodds {

/// A set of feature keys, for when nearly every look-up finds its key. Such a look-up reads half a
/// cache line of a table with 6 to 13 bytes a key. A key's lower half picks its bucket, which holds
/// the upper half, so about one new key in 2^29 is taken for an old one.
class KeySet {
 public:
  [[nodiscard]] std::size_t size() const { return keys_.size(); }

  [[nodiscard]] bool contains(FeatureKey key) const {
    for (std::size_t i = key;; ++i) {
      const Bucket& bucket = buckets_[i & mask_];
      if (bucket.has(tag_of(key))) [[likely]]
        return true;
      if (!bucket.full()) return false;
    }
  }

  /// Whether the key is new.
  bool add(FeatureKey key) {
    constexpr std::size_t most_per_bucket = 5;
    if (contains(key)) return false;
    keys_.push_back(key);
    if (size() <= most_per_bucket * buckets_.size()) {
      place(key);
    } else {
      buckets_.assign(2 * buckets_.size(), {});
      mask_ = buckets_.size() - 1;
      for (const FeatureKey each : keys_) place(each);
    }
    return true;
  }

 private:
  struct alignas(32) Bucket {
    std::array<std::uint32_t, 8> tags{};  ///< Those in use come first, and are not 0.

    [[nodiscard]] bool full() const { return tags.back() != 0; }
    [[nodiscard]] bool has(std::uint32_t tag) const {
      using Four = std::uint32_t __attribute__((vector_size(16)));
      using Two = std::uint64_t __attribute__((vector_size(16)));
      const auto half = [&](std::size_t i) {
        Four four;
        std::memcpy(&four, &tags[i], sizeof four);
        return four == tag;
      };
      const auto found = reinterpret_cast<Two>(half(0) | half(4));
      return (found[0] | found[1]) != 0;
    }
  };

  static std::uint32_t tag_of(FeatureKey key) { return hash_of(key) | 1; }

  void place(FeatureKey key) {
    std::size_t i = key;
    while (buckets_[i & mask_].full()) ++i;
    auto& tags = buckets_[i & mask_].tags;
    tags[std::ranges::count_if(tags, [](std::uint32_t tag) { return tag != 0; })] = tag_of(key);
  }

  std::size_t mask_ = 0;
  std::vector<Bucket> buckets_ = std::vector<Bucket>(1);
  std::vector<FeatureKey> keys_;  ///< In order, so the early and common ones keep their own bucket.
};

}  // namespace clickodds
