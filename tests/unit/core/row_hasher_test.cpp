#include "core/features/row_hasher.hpp"

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include "core/base/hash.hpp"
#include "core/base/random.hpp"
#include "core/base/serial.hpp"
#include "core/features/encoder.hpp"

namespace clickodds {
namespace {

/// Mostly short, sometimes absent or in need of respelling, and now and then very long.
std::string random_value(Random& random) {
  constexpr auto odd =
      std::to_array<std::string_view>({"7.0", "-0", ".5", "1e5", "25e-1", "1.500000000", "TRUE",
                                       "False", "a\u0301", "2025-03-01 00:00:00", "{a,b}", "\\N"});
  if (random.uniform() < 0.2) return std::string(odd[random.next() % odd.size()]);
  const std::size_t size = random.next() % 12 + (random.uniform() < 0.05 ? 250 : 0);
  std::string value(size, '7');
  const bool is_ascii = random.uniform() < 0.8;
  for (char& c : value) c = static_cast<char>(random.next() % (is_ascii ? 128 : 256));
  return value;
}

TEST_CASE("every instruction set hashes a row as XXH3 does each value") {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    INFO(hwy::TargetName(target));
    Random random = Random::seeded(1);
    RowHasher hasher;
    std::size_t hashed = 0;
    for (int row = 0; row < 2000; ++row) {
      const std::size_t size = random.next() % 30;
      std::vector<std::string> fields(size);
      std::vector<std::string> values(size);
      std::vector<std::uint64_t> seeds;
      std::vector<Term> terms;
      for (std::size_t i = 0; i < size; ++i) {
        seeds.push_back(hash_text(fields[i] = random_value(random)));
        append_term(terms, fields[i], values[i] = random_value(random));
        if (random.uniform() < 0.05) seeds.back() = RowHasher::no_seed;
        if (random.uniform() < 0.05) terms.back().x = static_cast<float>(random.next() % 3);
      }
      seeds.resize(size + RowHasher::overrun);
      std::vector<std::uint32_t> hashes(seeds.size());
      std::vector<float> xs(seeds.size());
      const std::span left = hasher.hash(terms, seeds.data(), hashes.data(), xs.data());
      REQUIRE(std::ranges::is_sorted(left));
      REQUIRE(std::ranges::all_of(left, [&](std::uint32_t i) { return i < size; }));

      for (std::size_t i = 0; i < size; ++i) {
        REQUIRE(xs[i] == terms[i].x);
        if (std::ranges::count(left, i) == 1) continue;
        REQUIRE((xs[i] == 1 && !values[i].empty()));
        REQUIRE_FALSE(looks_odd(values[i]));
        const FeatureKey key = single_key(fields[i], values[i]);
        REQUIRE(hasher.key(i) == key);
        REQUIRE(hashes[i] == hash_of(key));
        ++hashed;
      }
    }
    CHECK(hashed > 5000);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("every instruction set gives a row the features that its values have one by one") {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    INFO(hwy::TargetName(target));
    Random random = Random::seeded(2);
    const std::vector<std::string> fields = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"};
    const Layout layout{new_serial()};
    Encoder of_rows({});
    Encoder of_values({});
    std::size_t known = 0;
    for (int row = 0; row < 2000; ++row) {
      std::vector<std::string> values(fields.size());
      std::vector<Term> terms;
      std::vector<std::uint32_t> wanted;
      for (std::size_t i = 0; i < fields.size(); ++i) {
        values[i] = random_value(random);
        terms.push_back({fields[i], values[i], values[i].empty() ? 0.0F : 1.0F});
        REQUIRE_FALSE(of_values.resolve(std::span(terms).last(1)));
        for (const Single& single : of_values.singles())
          wanted.push_back(hash_of(single_key(fields[i], single.value)));
      }
      REQUIRE_FALSE(of_rows.resolve(terms, layout));
      known += of_rows.repeats_fields() ? 1 : 0;
      REQUIRE(std::ranges::equal(of_rows.hash().hashes, wanted));
    }
    CHECK(known > 100);
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace clickodds
