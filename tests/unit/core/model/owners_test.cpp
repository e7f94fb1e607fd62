#include <doctest/doctest.h>

#include <array>

#include "core/model/model.hpp"

namespace clickodds {
namespace {

// Two features of one slot, and one of another.
constexpr std::uint32_t old_ad = 0x1000'0002;
constexpr std::uint32_t new_ad = 0x1000'0004;
constexpr std::uint32_t usual_ad = 0x2000'0002;

void learn_ad(Model& model, std::uint32_t ad, bool click) {
  const Features features{{&ad, 1}, {}, 1};
  model.learn(features, model.score(features), {click}, nullptr);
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
  REQUIRE(model.weights().weight(old_ad) > 1);
  CHECK(model.weights().weight(new_ad) == 0);

  learn_strong_ad(model, new_ad, 255 + 100);
  CHECK(model.weights().weight(new_ad) > 0.5);
  CHECK(model.weights().weight(old_ad) == 0);
  CHECK(model.slots_used() == 2);
}

TEST_CASE("ids that come once neither take nor disturb the slot of an ad in use") {
  Model alone({.bits = 8}, {});
  learn_strong_ad(alone, old_ad, 100);
  const Lanes before = alone.weights().of(old_ad);
  for (std::uint32_t id = 2; id < 200; ++id) learn_ad(alone, old_ad + 2 * id, true);
  CHECK(std::bit_cast<std::array<float, 4>>(alone.weights().of(old_ad)) ==
        std::bit_cast<std::array<float, 4>>(before));
}

TEST_CASE("of two features that share a slot and always come together, one learns") {
  Model model({.bits = 8}, {});
  const std::array both = {old_ad, new_ad};
  const Features features{both, {}, both.size()};
  for (int i = 0; i < 1000; ++i) {
    model.learn(features, model.score(features), {i % 10 >= 2}, nullptr);
    learn_ad(model, usual_ad, i % 10 == 0);
  }
  CHECK(model.weights().sum(features) > 1);
}

TEST_CASE("a feature that takes a slot over does not take the range of its amounts") {
  Model model({.bits = 8}, {});
  const float price = 1000;
  const Features priced{{&old_ad, 1}, {&price, 1}, 1};
  model.learn(priced, model.score(priced), {true}, nullptr);
  REQUIRE(model.weights().range_of(old_ad).known());

  learn_ad(model, new_ad, true);
  CHECK(model.weights().has(new_ad));
  CHECK(model.weights().weight(new_ad) == 0);
  CHECK_FALSE(model.weights().range_of(new_ad).known());
  CHECK(model.amounts.empty());
}

}  // namespace
}  // namespace clickodds
