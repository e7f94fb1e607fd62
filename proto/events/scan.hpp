#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "proto/events/padded.hpp"

// Searches text with the widest vectors that the processor has, or with plain code if it has none.

namespace clickodds {

struct CharSet {
  static constexpr signed char not_ascii = 0;

  std::array<char, 3> named;
  signed char below = -128;  ///< Also every byte that is less than this, taken as signed.
};

bool has_any(Padded text, const CharSet& set);

/// Where some characters are in a text: a view of a bit for each byte. The end of the text is
/// marked too, and all of the padding after that.
struct Marks {
  const std::uint64_t* words;

  /// How far it is from `at` to the next mark; 0 if it is on one.
  [[nodiscard]] std::size_t distance(std::size_t at) const {
    constexpr std::size_t step = 56;
    std::size_t skipped = 0;
    std::uint64_t bits = bits_from(at);
    while (bits == 0) [[unlikely]]
      bits = bits_from(at + (skipped += step));
    return skipped + std::countr_zero(bits);
  }

  /// The same, but sooner when an `earlier` position is known sooner: it loads from there.
  [[nodiscard]] std::size_t distance(std::size_t at, std::size_t earlier) const {
    if (at - earlier < 64) [[likely]] {
      const std::uint64_t bits = bits_from(earlier) >> (at - earlier);
      if (bits != 0) [[likely]]
        return std::countr_zero(bits);
    }
    return distance(at);
  }

 private:
  /// At least 57 of them.
  [[nodiscard]] std::uint64_t bits_from(std::size_t at) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, reinterpret_cast<const char*>(words) + at / 8, sizeof bits);
    return bits >> at % 8;
  }
};

/// The marks are kept in `store`.
Marks find_marks(Padded text, const CharSet& set, std::vector<std::uint64_t>& store);

}  // namespace clickodds
