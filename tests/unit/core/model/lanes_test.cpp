#include <doctest/doctest.h>

#include <cmath>

#include "core/base/random.hpp"
#include "core/model/lanes.hpp"

namespace clickodds {
namespace {

TEST_CASE("the exponential of lanes is nearly as exact as a float") {
  Random random = Random::seeded(1);
  double worst = 0;
  for (int i = 0; i < 100'000; ++i) {
    const auto x = static_cast<float>(random.uniform());
    const Lanes powers = {x, -x, 80 * x, -80 * x};
    const Lanes found = exp_lanes(powers);
    for (std::size_t k = 0; k < 4; ++k) {
      worst = std::max(worst, std::abs(found[k] / std::exp(double{powers[k]}) - 1));
    }
  }
  CHECK(worst < 3e-7);
}

}  // namespace
}  // namespace clickodds
