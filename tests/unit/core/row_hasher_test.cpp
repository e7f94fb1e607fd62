#include "core/features/row_hasher.hpp"

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include "core/base/hash.hpp"
#include "core/base/random.hpp"
#include "core/features/encoder.hpp"
#include "core/features/values.hpp"

namespace clickodds {
namespace {

/// Mostly short, sometimes absent or a number that ends in `.0`, and now and then very long.
std::string random_value(Random& random) {
  const std::size_t size = random.next() % 12 + (random.uniform() < 0.05 ? 250 : 0);
  std::string value(size, '7');
  if (size >= 2 && random.uniform() < 0.2) return value.replace(size - 2, 2, ".0");
  for (char& c : value) c = static_cast<char>(random.next());
  return value;
}

TEST_CASE("every instruction set hashes a row as XXH3 does each value") {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    INFO(hwy::TargetName(target));
    Random random = Random::seeded(1);
    RowHasher hasher;
    for (int row = 0; row < 2000; ++row) {
      const std::size_t size = random.next() % 30;
      std::vector<std::string> fields(size);
      std::vector<std::string> values(size);
      std::vector<std::uint64_t> seeds;
      std::vector<Term> terms;
      for (std::size_t i = 0; i < size; ++i) {
        seeds.push_back(hash_text(fields[i] = random_value(random)));
        append_term(terms, fields[i], values[i] = random_value(random));
      }
      hasher.set_seeds(seeds);
      std::vector<std::uint32_t> hashes(size + RowHasher::overrun);
      hashes.resize(hasher.hash(terms, hashes.data()));

      std::vector<std::uint32_t> expected;
      for (std::size_t i = 0; i < size; ++i) {
        if (values[i].empty()) continue;
        const FeatureKey key = single_key(fields[i], category_name(values[i]));
        REQUIRE(hasher.key(i) == key);
        expected.push_back(hash_of(key));
      }
      REQUIRE(hashes == expected);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace clickodds
