#include "core/features/key_set.hpp"

#include <doctest/doctest.h>

#include "core/base/random.hpp"

namespace clickodds {
namespace {

TEST_CASE("a key set has each key that was added, once, and no other") {
  // The second mask crowds every key into the last bucket, so that they spill around the end.
  for (const FeatureKey crowding : {0U, ~0U}) {
    constexpr std::uint64_t count = 1000;
    const auto key = [&](std::uint64_t i) { return scramble(i) | crowding; };
    KeySet set;
    for (std::uint64_t i = 0; i < 2 * count; ++i) REQUIRE(set.add(key(i % count)) == (i < count));
    CHECK(set.size() == count);
    for (std::uint64_t i = 0; i < 2 * count; ++i) REQUIRE(set.contains(key(i)) == (i < count));
  }
}

}  // namespace
}  // namespace clickodds
