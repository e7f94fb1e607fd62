#include <doctest/doctest.h>

#include "core/base/logistic.hpp"
#include "core/learning/batcher.hpp"
#include "core/learning/learners.hpp"
#include "core/traffic/generator.hpp"

namespace clickodds {
namespace {

/// Whether a verdict is ever given on two models that differ only in which non-clicks they keep.
bool ever_decides(std::uint64_t seed) {
  const auto model_with = [](std::uint64_t draws) {
    State model{.model = Model({.bits = 10}, {})};
    model.configure({.sampling = {.r = 8, .seed = draws}, .label_delay = {200}});
    return model;
  };
  State state = model_with(2 * seed);
  State& copy = state.named.emplace_back(model_with(2 * seed + 1));
  copy.role = {.name = "copy", .from = state.role.name};

  bool decided = false;
  Learners learners(state);
  const auto learn_and_look = [&](const Batch& batch) {
    learners.apply(batch);
    decided |= copy.contest.standing().result != Contest::Result::undecided;
  };
  Batcher batcher(state, {4 << 10, learn_and_look, [](const Notice&) {}});
  Generator generator({.ctr = 0.1, .seed = seed, .fields = 3});
  Source source;
  for (int i = 0; i < 15'000; ++i) {
    batcher.add(source, [&](Event& event, std::size_t /*skim_bytes*/) {
      generator.next(event);
      return Verdict{};
    });
    batcher.flush_if_full({});
  }
  REQUIRE(copy.contest.blocks > 40);
  return decided;
}

TEST_CASE("two equally good models seldom get a verdict, however often one looks") {
  int verdicts = 0;
  for (std::uint64_t seed = 1; seed <= 100; ++seed) verdicts += ever_decides(seed) ? 1 : 0;
  INFO(verdicts);
  CHECK(verdicts <= 5);
}

TEST_CASE("a contest weighs a non-click by the thinner of the two samples") {
  // The challenger is right, with p = 0.1, and the origin says 0.2.
  const auto judged = [](double p, std::uint32_t r) {
    std::vector<Judged> events;
    for (std::uint64_t key = 0; key < 100'000; ++key) {
      const bool label = key % 10 == 0;
      if (label || is_one_in(r, key))
        events.push_back({key, static_cast<float>(logit(p)), 1, label ? 1.0F : r, label});
    }
    return events;
  };
  Contest contest;
  contest.add(judged(0.1, 3), judged(0.2, 7));
  const double origins_loss = -0.1 * std::log(0.2) - 0.9 * std::log(0.8);
  CHECK(contest.standing().difference ==
        doctest::Approx(1 - origins_loss / entropy(0.1)).epsilon(0.002));
  CHECK(contest.standing().result == Contest::Result::better);
}

}  // namespace
}  // namespace clickodds
