// Each update rule against its formula, written out plainly in doubles. CI runs these with the
// vector clones of the kernels, and under the sanitizers with their plain twins.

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
    model.learn(view.features, model.score(view.features), {view.example.label()}, nullptr);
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

TEST_CASE("each lane of auto is a Kalman filter with a diagonal covariance") {
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    Model model({.bits = 20}, {});
    std::map<std::size_t, double> w;
    std::map<std::size_t, double> v;
    learn_beside(model, [&](const Features& features, double y) {
      const auto prior_of = [&](std::size_t i) {
        return i == bias_index ? Prior::of_bias() : Prior::of_single(features.singles);
      };
      const auto indexes = indexes_with_bias(model, features);
      double z = 0;
      double total = 0;
      for (const std::size_t i : indexes) {
        z += w[i];
        total += v.try_emplace(i, prior_of(i).variance[lane]).first->second;
      }
      const double q = sigmoid(z);
      const double k = 1 / (1 + q * (1 - q) * total);
      const double longest = (std::max(0.0, (1 - 2 * y) * z) + 2) / total;
      const double gain = std::clamp(k * (y - q), -longest, longest);
      const double shrink = std::min(k * q * (1 - q), 0.75 / total);
      for (const std::size_t i : indexes) {
        w[i] += v[i] * gain;
        v[i] -= (v[i] * v[i] - std::pow(prior_of(i).floor[lane], 2)) * shrink;
      }
    });
    for (const auto& [i, weight] : w) {
      REQUIRE(slot_or_bias(model, i).w[lane] == doctest::Approx(weight).epsilon(1e-4));
      REQUIRE(slot_or_bias(model, i).state[lane] == doctest::Approx(v[i]).epsilon(1e-4));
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
      REQUIRE(slot_or_bias(model, i).w[0] == doctest::Approx(each.w).epsilon(1e-4));
  }
}

TEST_CASE("the combiner's step is the covariance that it leaves, times the gradient") {
  Combiner combiner;
  combiner.start_afresh();
  combiner.recentre(10, 90);
  const Combiner before = combiner;
  const Logits z = {-2, -1.5, -2.5, -1, 0.3, -0.2};
  const Claim claim = combiner.learn(z, {.label = true});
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

TEST_CASE("a blunted mix has shares that add up to at most 1, and none against the weakest lane") {
  Combiner free;
  free.start_afresh();
  free.recentre(1, 1);
  Combiner blunted = free;
  for (int i = 0; i < 2000; ++i) {
    const double sign = i % 2 == 0 ? 1 : -1;
    const Logits z = {0.1 * sign, 0.5 * sign, 0.5 * sign, 0.5 * sign};
    free.learn(z, {.label = sign > 0});
    blunted.learn(z, {.label = sign > 0});
    blunted.blunt();
  }
  const Logits top = {1, 5, 5, 5};
  CHECK(free.mix(Lanes{}).of(top) > 10);
  CHECK(blunted.mix(Lanes{}).of(top) == doctest::Approx(5).epsilon(0.01));
}

TEST_CASE("a model starts afresh after a change, whatever the unit of its weights") {
  for (const double unit : {1.0, 20.0}) {
    Model model({.bits = 10}, {});
    Random random = Random::seeded(1);
    const auto sees_a_change = [&](int events, bool reversed) {
      for (int i = 0; i < events; ++i) {
        const std::uint32_t hashes[] = {static_cast<std::uint32_t>(i % 20) << 24};
        const Features features{hashes, {}, 1};
        const double rate = (i % 2 == 0) == reversed ? 0.5 : 0.1;
        const Target target{.label = random.uniform() < rate, .weight = unit, .unit = unit};
        const Score score = model.score(features);
        const AsServed as_served{score.terms, target};
        if (model.learn(features, score, target, &as_served)) return true;
      }
      return false;
    };
    CHECK_FALSE(sees_a_change(100'000, false));
    CHECK(sees_a_change(10'000, true));
  }
}

TEST_CASE("the combiner finds steady traffic steady, and a rate that keeps changing not") {
  const auto unrest = [](double swing) {
    Model model({.bits = 10}, {});
    Random random = Random::seeded(1);
    const std::uint32_t hashes[] = {1};
    const Features features{hashes, {}, 1};
    for (int i = 0; i < 100'000; ++i) {
      const Target target{random.uniform() < 0.3 + swing * std::sin(i / 50.0)};
      const Score score = model.score(features);
      const AsServed as_served{score.terms, target};
      model.learn(features, score, target, &as_served);
    }
    return model.head.combiner.unrest();
  };
  CHECK(unrest(0) < 0.1);
  CHECK(unrest(0.2) == 1);
}

}  // namespace
}  // namespace clickodds
