#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace clickodds {

[[gnu::noinline]] inline std::uint64_t hash_long_text(std::string_view text, std::uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

/// Names features and checks files. Saved models depend on its values, which XXH3 has frozen.
inline std::uint64_t hash_text(std::string_view text, std::uint64_t seed = 0) {
  // With only the short cases inlined, a caller's loop can keep their constants in registers.
  if (text.size() > 16) [[unlikely]]
    return hash_long_text(text, seed);
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

}  // namespace clickodds
