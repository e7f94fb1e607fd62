#include <doctest/doctest.h>

#include <array>

#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

// Two features of one slot, and one of another.
constexpr std::uint32_t old_ad = 0x1000'0002;
constexpr std::uint32_t new_ad = 0x1000'0004;
constexpr std::uint32_t usual_ad = 0x2000'0002;

void learn_ad(Model& model, std::uint32_t ad, bool click) {
  learn_one(model, {{&ad, 1}, {}, 1}, click);
}

double weight_of(const Model& model, std::uint32_t ad) {
  return model.weights().weight(ad, FieldTable::shared_by_singles);
}

/// The ad is clicked 8 times in 10, beside one that is clicked once.
void learn_strong_ad(Model& model, std::uint32_t ad, int events) {
  for (int i = 0; i < events; ++i) {
    learn_ad(model, ad, i % 10 >= 2);
    learn_ad(model, usual_ad, i % 10 == 0);
  }
}

TEST_CASE("a new ad does not inherit a dead one's weight, and soon has its slot") {
  Model model({.bits = 8}, {});
  learn_strong_ad(model, old_ad, 5000);
  REQUIRE(weight_of(model, old_ad) > 1);
  CHECK(weight_of(model, new_ad) == 0);

  learn_strong_ad(model, new_ad, 255 + 100);
  CHECK(weight_of(model, new_ad) > 0.5);
  CHECK(weight_of(model, old_ad) == 0);
  CHECK(model.slots_used() == 2);
}

TEST_CASE("ids that come once neither take nor disturb the slot of an ad in use") {
  Model alone({.bits = 8}, {});
  learn_strong_ad(alone, old_ad, 100);
  const Slot before = alone.weights().of(old_ad);
  for (std::uint32_t id = 2; id < 200; ++id) learn_ad(alone, old_ad + 2 * id, true);
  CHECK(alone.weights().of(old_ad).evidence == before.evidence);
  CHECK(alone.weights().of(old_ad).information == before.information);
}

TEST_CASE("of two features that share a slot and always come together, one learns") {
  Model model({.bits = 8}, {});
  const std::array both = {old_ad, new_ad};
  const Features features{both, {}, both.size()};
  for (int i = 0; i < 1000; ++i) {
    learn_one(model, features, i % 10 >= 2);
    learn_ad(model, usual_ad, i % 10 == 0);
  }
  CHECK(weight_of(model, old_ad) + weight_of(model, new_ad) > 1);
}

TEST_CASE("a feature that takes a slot over does not take the range of its amounts") {
  Model model({.bits = 8}, {});
  const float price = 1000;
  const Features priced{{&old_ad, 1}, {&price, 1}, 1};
  learn_one(model, priced, true);
  REQUIRE(model.weights().range_of(old_ad).known());

  for (int i = 0; i < Owner::growth; ++i) learn_ad(model, new_ad, true);
  CHECK(model.weights().of(new_ad).used());
  CHECK_FALSE(model.weights().range_of(new_ad).known());
}

}  // namespace
}  // namespace clickodds
