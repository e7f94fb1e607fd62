// Each update rule against its formula, written out plainly in doubles.

#include <doctest/doctest.h>

#include <map>

#include "core/base/logistic.hpp"
#include "core/model/bayes_rule.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

/// Has the model learn generated events, each after `reference` has.
void learn_beside(Model& model, const auto& reference) {
  const ExampleList events = generated_batches(small_state(), 1, 400)[0].examples;
  for (ExampleList::Cursor at; events.has(at);) {
    const ExampleView view = events.next(at);
    reference(view.features, view.example.label() ? 1.0 : 0.0);
    learn_one(model, view.features, view.example.label());
  }
}

constexpr std::size_t bias_index = SIZE_MAX;

std::vector<std::size_t> indexes_with_bias(const Model& model, const Features& features) {
  std::vector<std::size_t> indexes = {bias_index};
  for (const std::uint32_t hash : features.hashes) indexes.push_back(model.index_of(hash));
  return indexes;
}

const Slot& slot_or_bias(const Model& model, std::size_t index) {
  return index == bias_index ? model.head.bias : model.slots()[index];
}

TEST_CASE("a small step of each lane is that of a Kalman filter with a diagonal covariance") {
  const Prior prior{{2, 3, 9, 1}, {0.5F, 0, -0.25F, 0}};
  const Belief before{{0.8F, -0.3F, 0.1F}, {50, 20, 400, 1}};
  const Lanes variance = 1 / before.precision + 0.1F;
  const LaneSums z = {-2, -1, -3};
  for (const double y : {0, 1}) {
    float common_trace = 0;
    const Step step = Step::of(z, variance, {.label = y == 1}, 0).for_values(4, common_trace);
    Slot slot{};
    slot.set_belief(before, prior);
    learn_slot(slot, 0, prior, step);
    const Belief after = slot.belief(prior);
    for (std::size_t lane = 0; lane < lane_count; ++lane) {
      const double v = 1 / before.precision[lane];
      const double q = sigmoid(z[lane]);
      const double k = 1 / (1 + q * (1 - q) * variance[lane]);
      const double fall = (v * v - std::pow(step.floor[lane], 2)) * k * q * (1 - q);
      const auto about = [](double x) { return doctest::Approx(x).epsilon(0.04).scale(0); };
      CHECK(after.weight[lane] - before.weight[lane] == about(v * k * (y - q)));
      CHECK(v - 1 / after.precision[lane] == about(fall));
    }
  }
}

TEST_CASE("sgd, adagrad and ftrl follow their textbook steps") {
  constexpr double rate = 0.1;
  constexpr double beta = 0.5;
  for (const Optimizer kind : {Optimizer::sgd, Optimizer::adagrad, Optimizer::ftrl}) {
    const double l1 = kind == Optimizer::ftrl ? 0.3 : 0;
    const double l2 = kind == Optimizer::ftrl ? 0.2 : 0;
    Model model({.bits = 20}, {kind, rate, l1, l2});
    struct Kept {
      double w, n, z;
    };
    std::map<std::size_t, Kept> kept;
    learn_beside(model, [&](const Features& features, double y) {
      const auto indexes = indexes_with_bias(model, features);
      double logit = 0;
      for (const std::size_t i : indexes) logit += kept[i].w;
      const double g = sigmoid(logit) - y;
      for (const std::size_t i : indexes) {
        auto& [w, n, z] = kept[i];
        z += g - (std::sqrt(n + g * g) - std::sqrt(n)) / rate * w;
        n += g * g;
        const double inverse_step = (beta + std::sqrt(n)) / rate;
        if (kind == Optimizer::ftrl && i != bias_index) {
          w = std::abs(z) <= l1 ? 0 : (std::copysign(l1, z) - z) / (inverse_step + l2);
        } else {
          w -= kind == Optimizer::sgd ? rate * g : g / inverse_step;
        }
      }
    });
    for (const auto& [i, each] : kept)
      REQUIRE(slot_or_bias(model, i).evidence[main_lane] == doctest::Approx(each.w).epsilon(1e-4));
  }
}

TEST_CASE("the combiner's step is the covariance that it leaves, times the gradient") {
  Combiner combiner;
  combiner.start_afresh();
  combiner.share = {0.4, 0.2, 0.1};  // Well inside their limits.
  combiner.m = -2.2;
  const Combiner before = combiner;
  const Logits z = {-2, -1.5, -2.5, 0.3, -0.2};
  const Prediction claim = combiner.learn(z, {.label = true});
  CHECK(claim.z == doctest::Approx(before.mix(Lanes{}).of(z)));
  for (std::size_t i = 0; i < Combiner::size; ++i) {
    double step = combiner.covariance[i * Combiner::size + term_count];
    for (std::size_t j = 0; j < term_count; ++j) {
      step +=
          combiner.covariance[i * Combiner::size + j] * (z[j] - (j < lane_count ? before.m : 0));
    }
    const double moved =
        i < term_count ? combiner.share[i] - before.share[i] : combiner.a - before.a;
    CHECK(moved == doctest::Approx(step * (1 - claim.q)).epsilon(1e-6));
  }
}

TEST_CASE("no lane's share is negative, and their sum is at most 1 while young and 1.1 later") {
  for (const auto& [clicks, most] : {std::pair(100, 1.0), std::pair(10'000, 1.1)}) {
    Combiner combiner{.clicks = static_cast<double>(clicks)};
    combiner.start_afresh();
    for (int i = 0; i < 2000; ++i) {
      const double sign = i % 2 == 0 ? 1 : -1;
      combiner.learn({0.5 * sign, 0.5 * sign, 0.1 * sign}, {.label = sign > 0});
    }
    CHECK(combiner.share[weak_lane] > -1e-3);
    CHECK(combiner.mix(Lanes{}).of_lanes({1, 1, 1}) == doctest::Approx(most));
  }
}

TEST_CASE("a model starts afresh after a change, whatever the unit of its weights") {
  for (const double unit : {1.0, 20.0}) {
    Model model({.bits = 10}, {});
    Trainer trainer(model);
    Random random = Random::seeded(1);
    const auto sees_a_change = [&](int events, bool reversed) {
      for (int i = 0; i < events; ++i) {
        const std::uint32_t hashes[] = {static_cast<std::uint32_t>(i % 20) << 24};
        const Features features{hashes, {}, 1};
        const double rate = (i % 2 == 0) == reversed ? 0.5 : 0.1;
        const Target target{.label = random.uniform() < rate, .weight = unit, .unit = unit};
        const AsServed as_served{trainer.score(features).terms, target};
        if (trainer.learn(target, &as_served)) return true;
      }
      return false;
    };
    CHECK_FALSE(sees_a_change(100'000, false));
    CHECK(sees_a_change(10'000, true));
  }
}

}  // namespace
}  // namespace clickodds
