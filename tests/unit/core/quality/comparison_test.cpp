#include "core/quality/comparison.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <vector>

#include "core/base/logistic.hpp"
#include "core/base/random.hpp"

namespace clickodds {
namespace {

/// Kinds of event that are equally common, with the p of two imperfect models for each.
struct TwoModels {
  struct Kind {
    double truth;
    double p;
    double baseline_p;
  };
  std::vector<Kind> kinds;

  explicit TwoModels(double rate) {
    Random random = Random::seeded(7);
    while (kinds.size() < 256) {
      const double z = logit(rate) + 0.8 * random.normal();
      const double shared = z + 0.3 * random.normal();
      kinds.push_back({sigmoid(z), sigmoid(shared + 0.1 * random.normal()),
                       sigmoid(shared + 0.1 + 0.25 * random.normal())});
    }
  }

  [[nodiscard]] double true_difference() const {
    double gap = 0;
    double rate = 0;
    for (const auto& [truth, p, baseline_p] : kinds) {
      gap += truth * std::log(baseline_p / p) + (1 - truth) * std::log((1 - baseline_p) / (1 - p));
      rate += truth;
    }
    const auto count = static_cast<double>(kinds.size());
    return gap / count / entropy(rate / count);
  }

  /// How often a log's interval holds that.
  [[nodiscard]] double coverage(int logs, int events, double r, double heaviest) const {
    Random random = Random::seeded(1);
    const double difference = true_difference();
    double covered = 0;
    for (int log = 0; log < logs; ++log) {
      Comparison comparison;
      for (int i = 0; i < events; ++i) {
        const auto& [truth, p, baseline_p] = kinds[random.next() % 256];
        const bool label = random.uniform() < truth;
        if (!label && random.uniform() * r >= 1) continue;
        comparison.add(p, baseline_p, label, (i % 5 == 0 ? heaviest : 1) * (label ? 1 : r));
      }
      const auto [low, high] = comparison.interval();
      covered += low <= difference && difference <= high ? 1 : 0;
    }
    return covered / logs;
  }
};

}  // namespace

TEST_CASE("a paired interval holds the true difference 95% of the time") {
  struct Log {
    double rate;
    int events;
    double r;
    double heaviest;
  };
  // 2,000 logs give the coverage to 0.5%, so the limits are four deviations away.
  for (const auto& [rate, events, r, heaviest] : {Log{0.03, 3000, 1, 1},
                                                  {0.2, 1000, 1, 1},
                                                  {0.01, 20'000, 20, 1},
                                                  {0.01, 20'000, 100, 1},
                                                  {0.05, 6000, 5, 10}}) {
    const double coverage = TwoModels(rate).coverage(2000, events, r, heaviest);
    MESSAGE("rate ", rate, ", r ", r, ", heaviest ", heaviest, ": ", coverage);
    CHECK(coverage > 0.93);
    CHECK(coverage < 0.97);
  }
}

TEST_CASE("a comparison of parts is that of the whole, and needs both labels") {
  Comparison clicks;
  clicks.add(0.5, 0.25, true, 1);
  CHECK(std::isnan(clicks.difference()));
  Comparison whole;
  whole.add(0.5, 0.25, false, 1);
  whole += clicks;
  CHECK(whole.normalized_entropy() == doctest::Approx(1));
  CHECK(whole.baseline_normalized_entropy() == doctest::Approx(std::log2(4 * 4 / 3.0) / 2));
}

}  // namespace clickodds
