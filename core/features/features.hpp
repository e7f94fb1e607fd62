#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace clickodds {

/// A hash of a field's name. That of a cross is the sum of its two fields'.
using FieldId = std::uint32_t;
/// Events that were stored by releases up to 2.1 do not know their fields.
inline constexpr FieldId no_field = 0;

constexpr FieldId cross_id(FieldId a, FieldId b) {
  return a + b;
}

inline bool same_ids(std::span<const FieldId> a, std::span<const FieldId> b) {
  return a.size() == b.size() &&
         (a.empty() || std::memcmp(a.data(), b.data(), a.size_bytes()) == 0);
}

/// A view of one event's hashed features. A hash's top bits are its slot in the weight table.
struct Features {
  std::span<const std::uint32_t> hashes;  ///< The single features, then the crosses.
  std::span<const float> values;          ///< One for each hash, or none when all are 1.
  std::size_t singles = 0;
  std::span<const FieldId> fields;  ///< One for each hash, or none when they are not known.
  /// As many hashes as these, from a little further on in what is being learned; or null. For
  /// prefetching.
  const std::uint32_t* upcoming = nullptr;

  [[nodiscard]] float x(std::size_t i) const { return values.empty() ? 1 : values[i]; }
  [[nodiscard]] FieldId field(std::size_t i) const { return fields.empty() ? no_field : fields[i]; }

  /// For a table that the upcoming ones may never be looked up in.
  [[nodiscard]] Features alone() const { return {hashes, values, singles, fields}; }
  [[nodiscard]] Features upcoming_or_own() const {
    return {{upcoming != nullptr ? upcoming : hashes.data(), hashes.size()}};
  }

  /// Calls `visit(i)` for each x that is not 1, from the last. Most are, so it looks at several at
  /// once.
  void for_each_amount_backwards(auto visit) const {
    constexpr auto ones =
        std::bit_cast<std::array<std::uint32_t, 4>>(std::array{1.0F, 1.0F, 1.0F, 1.0F});
    for (std::size_t end = values.size(); end > 0;) {
      const std::size_t begin = end - std::min(end, ones.size());
      if (begin == 0 ||
          std::memcmp(std::as_bytes(values.subspan(begin)).data(), ones.data(), sizeof ones) != 0) {
        for (std::size_t i = end; i-- > begin;) {
          if (values[i] != 1) visit(i);
        }
      }
      end = begin;
    }
  }
};

/// The features of many events, end to end.
struct FeatureStore {
  std::vector<std::uint32_t> hashes;
  std::vector<float> values;
  std::vector<FieldId> fields;

  /// Becomes those of the features for whose place `stays` is true, and returns a view of them.
  Features keep(const Features& features, auto stays) {
    clear();
    std::size_t singles = 0;
    for (std::size_t i = 0; i < features.hashes.size(); ++i) {
      if (!stays(i)) continue;
      singles += i < features.singles ? 1 : 0;
      hashes.push_back(features.hashes[i]);
      if (!features.values.empty()) values.push_back(features.values[i]);
      if (!features.fields.empty()) fields.push_back(features.fields[i]);
    }
    return {hashes, values, singles, fields};
  }

  void clear() {
    hashes.clear();
    values.clear();
    fields.clear();
  }

  bool operator==(const FeatureStore&) const = default;
};

}  // namespace clickodds
