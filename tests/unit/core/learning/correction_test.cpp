#include <doctest/doctest.h>

#include "core/base/logistic.hpp"
#include "core/learning/learner.hpp"
#include "core/model/weight_copy.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

TEST_CASE("training with an offset is the plain recipe, and both give q / (q + r (1 - q))") {
  constexpr double r = 20;
  for (const Optimizer kind :
       {Optimizer::automatic, Optimizer::sgd, Optimizer::adagrad, Optimizer::ftrl}) {
    INFO(optimizer_names[static_cast<std::size_t>(kind)]);
    // The same seed keeps the same events. Both start at q = 1/2.
    const auto trained = [&](Correction correction) {
      State state = small_state(
          {.sampling = {.r = r, .correction = correction}, .guard = {.enabled = false}}, {kind});
      for (const Batch& batch : generated_batches(state, 1, 5000)) Learner(state).apply(batch);
      return state;
    };
    const State offset = trained(Correction::offset);
    const State plain = trained(Correction::none);
    CHECK(offset.counts.sampled_out > 3000);
    // Under auto a field's usual weight is a mean over the original traffic, which differs here.
    const auto about_1 = doctest::Approx(1).epsilon(kind == Optimizer::automatic ? 0.03 : 1e-3);

    const ExampleList events = generated_batches(small_state(), 1, 50)[0].examples;
    for (ExampleList::Cursor at; events.has(at);) {
      const Features features = events.next(at).features;
      const double q = sigmoid(logit_of(plain.model, features));
      const double p = sigmoid(logit_of(offset.model, features));
      CHECK(p / sigmoid(logit_of(plain.model, features) - std::log(r)) == about_1);
      CHECK(p / (q / (q + r * (1 - q))) == about_1);
    }
  }
}

TEST_CASE("what is kept does not depend on how events are cut into batches") {
  const auto learned = [](std::size_t batches) {
    State state = small_state({.sampling = {.r = 7}});
    for (const Batch& batch : generated_batches(state, batches, 6000 / batches))
      Learner(state).apply(batch);
    state.positions = {};
    const double negatives = 6000.0 - state.counts.positives;
    CHECK(std::abs(negatives * 6 / 7 - state.counts.sampled_out) <
          4 * std::sqrt(negatives * 6 / 49));
    return bytes_of(state);
  };
  CHECK((learned(1) == learned(600)));
}

TEST_CASE("the table of producers forgets the one that has been silent for longest") {
  Positions positions;
  for (std::size_t i = 0; i <= Positions::max_producers; ++i) {
    positions.advance({Origin::Kind::producer, std::to_string(i), 5});
    positions.advance({Origin::Kind::producer, "0", 6});
  }
  CHECK(positions.producers.size() == Positions::max_producers);
  CHECK(positions.lines_of("0") == 6);
  CHECK(positions.lines_of("1") == 0);
  CHECK(positions.lines_of("2") == 5);
}

TEST_CASE("a table that follows the updates scores exactly as the model does") {
  State state = small_state();
  Model& model = state.model;
  WeightCopy replica(model.features());
  for (const Batch& batch : generated_batches(state, 20, 30)) {
    Learner(state).apply(batch);
    const WeightUpdate update = take_update(model.weights(), model.features(), model.unpublished);
    CHECK(update.slots.size() <= batch.examples.features.hashes.size());
    replica.apply(update);
    for (ExampleList::Cursor at; batch.examples.has(at);) {
      const Features features = batch.examples.next(at).features;
      CHECK(logit_of(replica.weights(), features) == logit_of(model, features));
    }
  }
}

TEST_CASE("a state that is saved and read goes on exactly as one that is not") {
  for (const bool interactions : {false, true}) {
    const auto fresh = [&] {
      State state{.model =
                      Model({.bits = 10, .numeric = {"price"}, .interactions = interactions}, {})};
      state.configure({.monitor = {"site"}, .label_delay = {300}});
      return state;
    };
    State steady = fresh();
    State restarted = fresh();
    for (const Batch& batch :
         generated_batches(steady, 40, 70, {.ctr = 0.2, .fields = 3, .price = true})) {
      Learner(steady).apply(batch);
      Learner(restarted).apply(batch);
      const std::string saved = bytes_of(restarted);
      restarted = read_state(source_of(saved));
    }
    CHECK((bytes_of(restarted) == bytes_of(steady)));
  }
}

}  // namespace
}  // namespace clickodds
