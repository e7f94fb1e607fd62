#include <doctest/doctest.h>

#include "core/base/logistic.hpp"
#include "core/learning/learner.hpp"
#include "core/scoring/scorer.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

/// A model with interactions that has learned for a while, and an event that it knows well.
struct WithInteractions : ServedModel {
  WithInteractions() {
    Learner(state).apply(generated_batches(state, 1, 3000, {.ctr = 0.3, .price = true})[0]);
    publish({std::make_shared<FeatureSettings>(model.features()), std::make_shared<NameSet>(),
             model.weights()});
    REQUIRE_FALSE(encoder.resolve(terms));
    event = encoder.hash();
  }

  /// The pairs' term and the network's, by their definitions, for an event with one value a field.
  [[nodiscard]] std::array<double, 2> plain_terms(double linear) const {
    const FieldParameters& known = model.interactions->fields;
    const auto number = [&](std::size_t i) { return known.number_of(event.fields[i], 0); };
    const auto row = [&](std::size_t i) { return model.interactions->row(event.hashes[i]); };
    std::array<double, 16> hidden{};
    const auto feed = [&](std::size_t input, double x) {
      for (std::size_t k = 0; k < hidden.size(); ++k) hidden[k] += known.hidden[input][k] * x;
    };
    double pairs = 0;
    for (std::size_t i = 0; i < event.singles; ++i) {
      double part = 0;
      for (std::size_t j = 0; j < event.singles; ++j) {
        for (std::size_t d = 0; d < Embedding::dimensions && j != i; ++d)
          part += double{known.pair[number(i)][number(j)]} * row(i)[d] * row(j)[d];
      }
      pairs += part / 2;
      const Prior& prior = model.fields.prior(model.fields.number_of(event.fields[i], false));
      const Lanes weight = model.weights().of(event.hashes[i]).belief(prior).weight;
      feed(3 + 3 * number(i),
           model.weights().mix.of_lanes(widen(weight)) * std::sqrt(known.typical_count));
      feed(4 + 3 * number(i), 1 / std::sqrt(1 + row(i)[Embedding::information]));
      feed(5 + 3 * number(i), part);
    }
    feed(0, 1);
    feed(1, linear - model.weights().mix.centre);
    feed(2, model.weights().mix.share[pairs_term] * pairs);
    double network = 0;
    for (std::size_t k = 0; k < hidden.size(); ++k)
      network += std::max(hidden[k], 0.0) * known.output[k];
    return {pairs, network};
  }

  [[nodiscard]] double linear_logit() const {
    const Logits z = model.weights().terms(event, *std::make_unique<Workspace>());
    return model.weights().mix.of({z[0], z[1], z[2]});
  }

  State state{.model = Model({.bits = 18, .numeric = {"price"}, .interactions = true}, {})};
  Model& model = state.model;
  Encoder encoder{model.features()};
  std::vector<Term> terms = {{"site", "site1.example"}, {"ad", "ad1"},     {"device", "phone"},
                             {"position", "top"},       {"country", "US"}, {"size", "320x50"}};
  Features event;
};

TEST_CASE_FIXTURE(WithInteractions,
                  "the kernels of the interactions give what the definitions do") {
  const Score score = Trainer(model).score(event);
  const auto [pairs, network] = plain_terms(linear_logit());
  CHECK(std::abs(pairs) > 1e-3);
  CHECK(score.terms[pairs_term] == doctest::Approx(pairs).epsilon(1e-5));
  CHECK(score.terms[network_term] == doctest::Approx(network).epsilon(1e-5));
}

// AdaGrad moves against the gradient and adds its square to a sum, and that gives the gradient.
TEST_CASE_FIXTURE(WithInteractions,
                  "the interactions learn by the numerical gradient of their losses") {
  FieldParameters& known = model.interactions->fields;
  Embedding& row = model.interactions->row(event.hashes[0]);
  const double linear = linear_logit();
  const double share = model.weights().mix.share[pairs_term];
  const auto slope = [&](bool of_network, const auto& nudge) {
    const auto loss_after = [&](float step) {
      nudge(step);
      const auto [pairs, network] = plain_terms(linear);
      const double base = linear + model.cross_search->level.now;
      return -std::log(sigmoid(base + (of_network ? share * pairs + network : pairs)));
    };
    constexpr float step = 1.0F / 1024;
    const double above = loss_after(step);
    const double below = loss_after(-2 * step);
    nudge(step);
    return (above - below) / (2 * step);
  };
  const auto slopes = [&](bool of_network, Sixteen& numbers, std::size_t count) {
    std::vector<double> each(count);
    for (std::size_t k = 0; k < count; ++k)
      each[k] = slope(of_network, [&](float step) { numbers.set(k, numbers[k] + step); });
    return each;
  };
  const double of_pair =
      slope(false, [&](float step) { known.pair[1][0] = known.pair[0][1] += step; });
  const auto of_row = slopes(false, row, Embedding::dimensions);
  const auto of_hidden = slopes(true, known.hidden[3], 16);
  const auto of_output = slopes(true, known.output, 16);

  const auto before = std::make_unique<FieldParameters>(known);
  const Embedding row_before = row;
  FieldParameters& squares = model.interactions_rule->squares = FieldParameters{};
  learn_one(model, event, true);

  const auto check = [](double from, double to, double square, double wanted) {
    CHECK(std::copysign(std::sqrt(square), from - to) ==
          doctest::Approx(wanted).epsilon(1e-3).scale(0.1));
  };
  check(before->pair[0][1], known.pair[0][1], squares.pair[0][1], of_pair);
  for (std::size_t k = 0; k < 16; ++k) {
    check(before->hidden[3][k], known.hidden[3][k], squares.hidden[3][k], of_hidden[k]);
    check(before->output[k], known.output[k], squares.output[k], of_output[k]);
  }
  const double rate = (row_before[0] - row[0]) / of_row[0];
  CHECK(rate > 0);
  for (std::size_t d = 0; d < Embedding::dimensions; ++d)
    CHECK((row_before[d] - row[d]) / rate == doctest::Approx(of_row[d]).epsilon(1e-2).scale(0.01));
}

TEST_CASE_FIXTURE(WithInteractions, "a batch, a single query and an explanation give one logit") {
  SUBCASE("as it has learned") {}
  SUBCASE("with a shared field's part of the pairs beyond its bound") {
    // The pairs' term stays within its own bound, since two large parts cancel.
    FieldParameters& known = model.interactions->fields;
    const auto number = [&](std::size_t i) { return known.number_of(event.fields[i], 0); };
    const auto v = [&](std::size_t i) { return model.interactions->row(event.hashes[i]).vector(); };
    for (const auto& [i, part] : {std::pair(0, 30.0F), std::pair(2, -30.0F)}) {
      known.pair[number(i)][number(1)] = known.pair[number(1)][number(i)] =
          part / (v(i) * v(1)).sum();
    }
  }
  Scorer scorer(*this);
  const std::vector<std::vector<Term>> items = {{{"ad", "ad1"}},
                                                {{"ad", "ad3"}},
                                                {{"ad", "ad2"}, {"ad", "ad4"}, {"price", "3"}},
                                                {},
                                                {{"site", "site2.example"}, {"unknown", "x"}}};
  BatchQuery batch{.shared = terms};
  std::vector<double> singly;
  for (std::vector<Term> item : items) {
    batch.terms.insert(batch.terms.end(), item.begin(), item.end());
    batch.ends.push_back(batch.terms.size());
    for (const Term& term : terms) {
      if (std::ranges::count(item, term.field, &Term::field) == 0) item.push_back(term);
    }
    REQUIRE_FALSE(scorer.explain(item));
    const Answer& answer = scorer.answer();
    double sum = answer.bias;
    for (const Contribution& part : answer.contributions) sum += part.weight * part.x;
    CHECK(sum == doctest::Approx(answer.logits[0]).epsilon(1e-6));
    singly.push_back(answer.logits[0]);
  }
  REQUIRE_FALSE(scorer.score(batch));
  for (std::size_t i = 0; i < items.size(); ++i)
    CHECK(scorer.answer().logits.at(i) == doctest::Approx(singly[i]).epsilon(1e-6));
  REQUIRE_FALSE(scorer.score(terms));
  CHECK(scorer.answer().logits[0] == doctest::Approx(Trainer(model).score(event).z).epsilon(1e-6));
}

TEST_CASE_FIXTURE(WithInteractions, "when interactions have gone wrong, the linear model serves") {
  model.interactions->fields.output = model.interactions->fields.output * 1e4F;
  for (Embedding& row : model.interactions->rows()) row = {row * -30};
  State linear{.model = Model({.bits = 18, .numeric = {"price"}}, {})};
  Learner(linear).apply(generated_batches(linear, 1, 3000, {.ctr = 0.3, .price = true})[0]);
  for (State* one : {&state, &linear}) {
    for (const Batch& batch :
         generated_batches(*one, 2, 10'000, {.ctr = 0.3, .seed = 1, .price = true})) {
      one->as_served = {};
      Learner(*one).apply(batch);
    }
  }
  CHECK(state.as_served.lifetime().summary().log_loss <
        1.01 * linear.as_served.lifetime().summary().log_loss);
}

}  // namespace
}  // namespace clickodds
