#include "core/learning/revision.hpp"

#include <doctest/doctest.h>

#include "core/base/logistic.hpp"
#include "core/features/retirement.hpp"
#include "core/learning/learner.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

void put_in_force(Revision revision, State& state) {
  revision.swap_with(state);
}

/// Events of `site`, `ad` and `device`, which have a label, or else wait for the end of time.
void take_generated(State& state, std::size_t count, std::uint64_t seed, bool waiting = false) {
  Generator generator({.ctr = 0.1, .seed = seed, .fields = 3});
  Intake intake(state);
  Source source;
  Batch batch;
  for (std::size_t i = 0; i < count; ++i) {
    Event event;
    generator.next(event);
    const bool clicked = event.kind == EventKind::positive;
    const std::string id = std::to_string(i);
    if (waiting) event = {.ts = 1, .id = id, .terms = event.terms};
    REQUIRE(!intake.add(event, source, batch));
    if (waiting && clicked)
      intake.add({.kind = EventKind::click, .ts = 1, .id = id}, source, batch);
  }
  intake.seal(batch);
  Learner(state).apply(batch);
}

std::vector<double> p_of_generated(const Model& model) {
  Generator generator({.ctr = 0.1, .seed = 99, .fields = 3});
  Encoder encoder(model.features());
  std::vector<double> p(3000);
  for (Event event; double& one : p) {
    generator.next(event);
    encoder.resolve(event.terms);
    one = sigmoid(logit_of(model, encoder.hash()));
  }
  return p;
}

double mean_p_of(const Model& model) {
  const std::vector<double> p = p_of_generated(model);
  return std::reduce(p.begin(), p.end()) / static_cast<double>(p.size());
}

double logit_of_value(const Model& model, const char* field, const char* value) {
  Encoder encoder(model.features());
  encoder.resolve(std::array{Term{field, value}});
  return logit_of(model, encoder.hash());
}

State joining_state(const FeatureSettings& settings) {
  State state{.model = Model(settings, {})};
  state.configure({.join_window = 60});
  take_generated(state, 20'000, 1);
  return state;
}

TEST_CASE("a table that grows keeps every p, and has as much more room") {
  State state = joining_state({.bits = 12, .interactions = true});
  const double before = mean_p_of(state.model);
  const Term known[] = {{"site", "site1.example"}, {"ad", "ad1"}, {"device", "tv"}};
  const auto known_logit = [&] {
    Encoder encoder(state.model.features());
    encoder.resolve(known);
    return logit_of(state.model, encoder.hash());
  };
  const double z = known_logit();
  put_in_force(change_features(state, {.bits = 16, .interactions = true}), state);
  CHECK(known_logit() == z);
  CHECK(mean_p_of(state.model) == doctest::Approx(before).epsilon(0.005).scale(0));
  CHECK(state.model.slots_used() <= state.names.entries.size());
}

TEST_CASE("without all names, each slot goes to all of its children") {
  State state = joining_state({.bits = 12});
  const std::vector<double> before = p_of_generated(state.model);
  state.names = {};
  put_in_force(change_features(state, {.bits = 14}), state);
  CHECK((p_of_generated(state.model) == before));
}

TEST_CASE("a dropped field does not come back through waiting events, nor when it is added again") {
  State state = joining_state({.bits = 20, .crosses = {{"ad", "device"}}});
  take_generated(state, 40'000, 2, true);  // More than one chunk.
  const Batch one = generated_batches(state, 1, 1)[0];
  ExampleList::Cursor first;
  state.set_aside.add(one.examples.next(first));
  put_in_force(change_features(state, {.bits = 20, .ignore = {"ad"}}), state);
  CHECK(state.set_aside.list.examples.at(0).size == 2);
  state.set_aside = {};
  Learner(state).close_windows();
  CHECK(state.counts.learned + state.counts.set_aside == 60'000);
  CHECK(state.model.slots_used() <= 500 + 4);  // The sites and the devices.

  const double without = mean_p_of(state.model);
  put_in_force(change_features(state, {.bits = 20}), state);
  CHECK(mean_p_of(state.model) == doctest::Approx(without).epsilon(0.001).scale(0));
}

TEST_CASE("dropping a field keeps the mean p of the traffic as it is now") {
  State state = small_state({.guard = {.enabled = false}});
  Intake intake(state);
  Source source;
  Batch batch;
  Term day[] = {{"day", "calm"}};
  for (int i = 0; i < 22'000; ++i) {
    if (i == 20'000) day[0].value = "stormy";
    const bool clicked = i % (i < 20'000 ? 10 : 4) == 0;
    intake.add({.kind = clicked ? EventKind::positive : EventKind::negative, .terms = day}, source,
               batch);
  }
  intake.seal(batch);
  Learner(state).apply(batch);
  const Revision revision = change_features(state, {.bits = 10, .ignore = {"day"}});
  CHECK(logit_of(revision.model, {}) ==
        doctest::Approx(logit_of_value(state.model, "day", "stormy")).epsilon(0.04));
}

TEST_CASE("dropping a field keeps the mean p when the last events lack its rare, strong value") {
  constexpr int strong_one_in = 400;
  const auto change_after = [](int events) {
    State state = small_state({.guard = {.enabled = false}});
    Intake intake(state);
    Source source;
    Batch batch;
    for (int i = 0; i < events; ++i) {
      const bool strong = i % strong_one_in == 0;
      const bool clicked = strong ? i % (2 * strong_one_in) == 0 : i % 1000 == 1;
      const Term app[] = {{"app", strong ? "strong" : "plain"}};
      intake.add({.kind = clicked ? EventKind::positive : EventKind::negative, .terms = app},
                 source, batch);
    }
    intake.seal(batch);
    Learner(state).apply(batch);
    const auto p_of = [&](const char* app) {
      return sigmoid(logit_of_value(state.model, "app", app));
    };
    const double mean = std::lerp(p_of("plain"), p_of("strong"), 1.0 / strong_one_in);
    REQUIRE(mean > 1.5 * p_of("plain"));
    const Revision revision = change_features(state, {.bits = 10, .ignore = {"app"}});
    return sigmoid(logit_of(revision.model, {})) / mean;
  };
  // With 70 clicks in all, the quick lane swings p by some percent from one to the next. So the
  // stream ends at each of the ten places in its period.
  double sum = 0;
  for (int period = 80; period < 90; ++period) sum += change_after(period * strong_one_in);
  CHECK(sum / 10 == doctest::Approx(1).epsilon(0.03).scale(0));
}

TEST_CASE("a value without a name leaves waiting events with its field") {
  NameList names;
  names.add({single_key("site", "a"), "site", "a", false});
  names.add({single_key("user", "1"), "user", "1", false});
  const std::array fields = {field_id("site"), field_id("user")};
  const std::uint32_t hashes[] = {hash_of(single_key("site", "a")),
                                  hash_of(single_key("user", "x"))};
  const auto left_without = [&](const char* field) {
    Retirement retirement({}, {.ignore = {field}}, names);
    const Features left = retirement.strip({hashes, {}, 2, fields});
    return std::vector(left.hashes.begin(), left.hashes.end());
  };
  CHECK(left_without("user") == std::vector{hashes[0]});
  CHECK(left_without("site") == std::vector{hashes[1]});
}

TEST_CASE("impressions from before the interactions are learned, and teach them") {
  State state = joining_state({.bits = 16});
  take_generated(state, 2000, 2, true);
  const std::vector<double> before = p_of_generated(state.model);
  put_in_force(change_features(state, {.bits = 16, .interactions = true}), state);
  CHECK((p_of_generated(state.model) == before));
  Learner(state).close_windows();
  CHECK(state.counts.learned == 22'000);
  CHECK(state.model.interactions->fields.typical_count == 3);
}

TEST_CASE("impressions that lack a field of another model do not drag its level") {
  State state = joining_state({.bits = 20, .ignore = {"device"}});
  take_generated(state, 20'000, 2, true);
  State other = joining_state({.bits = 20});
  // The same p, with much of the level in the field that the impressions lack.
  const FieldNumber field = other.model.fields.number_of(field_id("device"), false);
  const Lanes level = without_spare(Lanes{} + 0.5F);
  for (const char* device : {"phone", "desktop", "tablet", "tv"}) {
    const std::size_t index = other.model.index_of(hash_of(single_key("device", device)));
    Slot slot = other.model.slots()[index];
    slot.shift(-level, other.model.fields.prior(field));
    other.model.put_slot(index, slot);
  }
  other.model.fields.entry(field).effect.value -= level;
  other.model.head.bias.shift(level, bias_prior);
  const double before = mean_p_of(other.model);
  put_in_force(adopt_model(state, std::move(other)), state);
  Learner(state).close_windows();
  CHECK(mean_p_of(state.model) == doctest::Approx(before).epsilon(0.12).scale(0));
}

TEST_CASE("a model without recent events can gain features, but not lose any") {
  State state = joining_state({.bits = 16});
  state.model.fields = {};
  CHECK(change_features(state, {.bits = 16, .cross_all = true}).model.features().cross_all);
  CHECK_THROWS_WITH(change_features(state, {.bits = 16, .ignore = {"ad"}}),
                    doctest::Contains("let it learn"));
}

}  // namespace
}  // namespace clickodds
