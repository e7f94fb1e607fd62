#include "core/quality/evaluation.hpp"

#include <doctest/doctest.h>

#include "core/base/logistic.hpp"
#include "core/base/random.hpp"

namespace clickodds {
namespace {

/// How often the interval of a perfectly calibrated model holds 1.
double interval_coverage(int trials, int events, double typical_p, double r, double heaviest) {
  Random random = Random::seeded(1);
  int covered = 0;
  for (int trial = 0; trial < trials; ++trial) {
    Sample sample;
    for (int i = 0; i < events; ++i) {
      const double p = typical_p * (0.5 + random.uniform());
      const double weight = random.uniform() < 0.2 ? heaviest : 1;
      const bool label = random.uniform() < p;
      if (label || random.uniform() * r < 1) sample.add({p, label, weight, label ? 1 : r});
    }
    const auto [low, high] = sample.calibration_interval();
    covered += low <= 1 && 1 <= high ? 1 : 0;
  }
  return static_cast<double>(covered) / trials;
}

TEST_CASE("a 95% interval for calibration holds the truth 95 times in 100") {
  constexpr int trials = 1000;
  const double tolerance = 3.5 * std::sqrt(0.95 * 0.05 / trials);
  CHECK(std::abs(interval_coverage(trials, 500, 0.01, 1, 1) - 0.95) < tolerance);  // Few clicks.
  CHECK(std::abs(interval_coverage(trials, 500, 0.6, 1, 1) - 0.95) < tolerance);
  CHECK(std::abs(interval_coverage(trials, 1000, 0.1, 20, 1) - 0.95) < tolerance);
  CHECK(std::abs(interval_coverage(trials, 1000, 0.1, 1, 10) - 0.95) < tolerance);
}

TEST_CASE("a slice without clicks has a lower bound on its calibration") {
  Sample sample;
  for (int i = 0; i < 1000; ++i) sample.add({0.01, false});
  CHECK(sample.calibration_interval().low == doctest::Approx(10 / 3.8415));
  CHECK(std::isinf(sample.calibration_interval().high));
}

TEST_CASE("a breakdown keeps every event, however many values its field has") {
  Evaluation evaluation({"user"}, {});
  const std::size_t events = Evaluation::max_values + 10;
  for (std::size_t i = 0; i < events; ++i) {
    const std::string user = std::to_string(i);
    const std::array terms = {Term::category("user", user)};
    evaluation.add({.kind = EventKind::negative, .terms = terms}, -3);
  }
  const auto slices = evaluation.report(2).breakdowns.at(0).slices;
  REQUIRE(slices.size() == 3);
  CHECK(slices[2].value == "(other)");
  CHECK(slices[2].sample.tally().events == events - 2);
}

}  // namespace
}  // namespace clickodds
