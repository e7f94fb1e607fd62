// What keeps an unattended learner right: the guard, `-r auto` and calibration by slice.

#include <doctest/doctest.h>

#include <cmath>

#include "core/base/logistic.hpp"
#include "core/learning/intake.hpp"
#include "core/learning/learner.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

State long_run_state(const RunSettings& settings) {
  State state{.model = Model({.bits = 10}, {})};
  state.configure(settings);
  return state;
}

/// Two sites, whose click rates are half and one and a half times the feed's.
struct TwoSiteFeed {
  static constexpr double usual_rate = 0.02;

  explicit TwoSiteFeed(const RunSettings& settings = {.guard = {.patience = 1000}})
      : state(long_run_state(settings)) {
    send(150'000, usual_rate);
  }

  void send(int events, double rate) {
    Event event;
    for (int i = 0; i < events; ++i) {
      const bool good = i % 2 == 0;
      const bool click = random.uniform() < rate * (good ? 1.5 : 0.5);
      event.kind = click ? EventKind::positive : EventKind::negative;
      const std::array terms = {Term::category("site", good ? "good" : "poor")};
      event.terms = terms;
      if (intake.add(event, source, batch)) FAIL("an event was rejected");
    }
    intake.seal(batch);
    learner.apply(batch);
    batch.clear();
  }

  [[nodiscard]] double mean_p() const {
    Encoder encoder(state.model.features());
    double sum = 0;
    for (const char* site : {"good", "poor"}) {
      REQUIRE_FALSE(encoder.resolve(std::array{Term::category("site", site)}));
      sum += sigmoid(logit_of(state.model, encoder.hash()));
    }
    return sum / 2;
  }

  State state;
  Intake intake{state};
  Learner learner{state};
  Source source;
  Batch batch;
  Random random = Random::seeded(1);
  const Guard::Hold& hold = state.guard.hold;
};

TEST_CASE(
    "where clicks are rare, light steps give a value the p and the information of its clicks") {
  constexpr int events = 1'000'000;
  State state{.model = Model({.bits = 20}, {})};
  Intake intake(state);
  Learner learner(state);
  Source source;
  Batch batch;
  Random random = Random::seeded(1);
  std::array<double, 2> clicks{};
  const std::array<std::string, 2> sites = {"poor", "good"};
  for (int i = 0; i < events; ++i) {
    const int site = i % 2;
    const bool click = random.uniform() < (site == 0 ? 0.001 : 0.005);
    clicks[site] += click ? 1 : 0;
    const std::string request = "r" + std::to_string(i);
    const std::array terms = {Term::category("site", sites[site]), Term::category("id", request)};
    const Event event{.kind = click ? EventKind::positive : EventKind::negative, .terms = terms};
    if (intake.add(event, source, batch)) FAIL("an event was rejected");
    if (i % 1000 != 999) continue;
    intake.seal(batch);
    learner.apply(batch);
    batch.clear();
  }
  Encoder encoder(state.model.features());
  for (const int site : {0, 1}) {
    REQUIRE_FALSE(encoder.resolve(
        std::array{Term::category("site", sites[site]), Term::category("id", "new")}));
    const Features features = encoder.hash();
    CHECK(sigmoid(logit_of(state.model, features)) * events / 2 / clicks[site] ==
          doctest::Approx(1).epsilon(0.06));
    CHECK(state.model.weights().of(features.hashes[0]).information[weak_lane] / clicks[site] ==
          doctest::Approx(1).epsilon(0.1));
  }
  CHECK(state.model.slots_used() < events / 8);  // Few of the ids that come once take a slot.
}

TEST_CASE_FIXTURE(TwoSiteFeed, "a stall is held for as long as it lasts, and no longer") {
  const double before = mean_p();
  send(20'000, 0);
  CHECK(hold == Guard::Hold::stall);
  const double held = mean_p();
  CHECK(held > 0.9 * before);

  send(300'000, usual_rate / 200);  // Six times its patience, with next to no clicks.
  CHECK(hold == Guard::Hold::stall);
  CHECK(mean_p() == held);
  CHECK(state.counts.received == state.counts.learned + state.counts.held());

  send(15'000, usual_rate);
  CHECK(hold == Guard::Hold::none);
  CHECK(state.guard.holds == 1);
}

TEST_CASE_FIXTURE(TwoSiteFeed, "a young guard learns a flood's clicks when their non-clicks come") {
  send(1000, 25 * usual_rate);
  send(25'000, usual_rate);
  REQUIRE(state.parked.lines > 900);
  state.guard.clicks_until_armed = 1e6;
  send(25'000, 0);
  CHECK(state.parked.lines == 0);
  CHECK(state.counts.received == state.counts.learned + state.counts.held());
}

TEST_CASE("without the guard, a stall ruins the model") {
  TwoSiteFeed feed({.guard = {.enabled = false}});
  feed.send(100'000, 0);
  CHECK(feed.mean_p() < TwoSiteFeed::usual_rate / 2);
}

TEST_CASE_FIXTURE(TwoSiteFeed, "a flood is held") {
  const double before = mean_p();
  send(1000, 25 * usual_rate);
  CHECK(hold == Guard::Hold::flood);
  const double held = mean_p();
  CHECK(held < 1.25 * before);
  send(20'000, 25 * usual_rate);
  CHECK(mean_p() == held);
}

TEST_CASE_FIXTURE(TwoSiteFeed, "a lasting change is held only until the guard's patience ends") {
  send(25'000, usual_rate / 10);
  CHECK(hold == Guard::Hold::stall);
  send(800'000, usual_rate / 10);
  CHECK(hold == Guard::Hold::none);
  CHECK(state.guard.holds == 1);
  CHECK(std::abs(mean_p() / (usual_rate / 10) - 1) < 0.3);
}

TEST_CASE_FIXTURE(TwoSiteFeed,
                  "the usual rate is no stall, whatever the model has come to expect") {
  state.model.head.bias.shift(Lanes{} + std::log(10.0F), bias_prior);
  send(100'000, usual_rate);
  CHECK(state.guard.holds == 0);
  CHECK(mean_p() < 2 * usual_rate);
}

TEST_CASE_FIXTURE(TwoSiteFeed, "an order ends a hold") {
  send(20'000, 0);
  batch.end_hold = true;
  send(0, 0);
  const std::uint64_t learned = state.counts.learned;
  send(20'000, usual_rate / 10);
  CHECK(state.counts.learned == learned + 20'000);
}

TEST_CASE_FIXTURE(TwoSiteFeed, "a rate that doubles or halves is learned without a hold") {
  for (const double rate : {2 * usual_rate, usual_rate}) {
    send(static_cast<int>(6000 / rate), rate);
    CHECK(std::abs(mean_p() / rate - 1) < 0.1);
  }
  CHECK(state.guard.holds == 0);
}

TEST_CASE("-r auto keeps its number of non-clicks for each click as the rate changes") {
  TwoSiteFeed feed({.sampling = {.auto_r = true, .negatives_per_click = 4}});
  const Counts& counts = feed.state.counts;
  for (const double rate : {TwoSiteFeed::usual_rate, 2 * TwoSiteFeed::usual_rate}) {
    feed.send(static_cast<int>(4000 / rate), rate);
    const Counts before = counts;
    feed.send(static_cast<int>(4000 / rate), rate);
    const double clicks = counts.positives - before.positives;
    const double negatives = counts.learned - before.learned - clicks;
    CHECK(std::abs(negatives / clicks / 4 - 1) < 4 / std::sqrt(clicks));
    CHECK(std::abs(feed.mean_p() / rate - 1) < 0.1);
  }
}

TEST_CASE_FIXTURE(TwoSiteFeed, "clicks that were only late are learned with their period") {
  const double before = mean_p();
  const Counts counts = state.counts;
  send(49'000, 0);
  CHECK(hold == Guard::Hold::stall);
  send(1000, 2);
  send(5000, usual_rate);
  CHECK(hold == Guard::Hold::none);
  CHECK(state.counts.learned - counts.learned > 54'000);
  CHECK(state.counts.dropped_in_hold == 0);
  CHECK(std::abs(mean_p() / before - 1) < 0.1);
}

TEST_CASE("a pool that is halved stands for the same totals") {
  Pool pool;
  for (int i = 0; i < 10'000; ++i)
    pool.add({{.kind = i % 100 == 0 ? EventKind::positive : EventKind::negative}});
  pool.halve();
  std::array<double, 2> weights{};
  for (const Example& example : pool.list.examples)
    weights[example.label() ? 1 : 0] += example.weight;
  CHECK(pool.size() < 5500);
  CHECK(std::abs(weights[0] - 9900) < 4 * std::sqrt(9900));
  CHECK(weights[1] == 100);
}

TEST_CASE("slices follow the busiest values, not the first") {
  FieldSlices slices;
  for (int i = 0; i < 5000; ++i) slices.add(std::to_string(i), 0.1, false, 1);
  for (int i = 0; i < 100; ++i) slices.add("late but busy", 0.1, false, 1);
  const auto shown = slices.busiest();
  CHECK(shown.front().value == "late but busy");
  CHECK(shown.back().slice.tally.events == 5000 - (FieldSlices::max_shown - 1));
}

TEST_CASE(
    "an impression that waits through a change of the monitored fields is under no wrong one") {
  State state = long_run_state({.join_window = 60, .monitor = {"site", "ad"}});
  const std::array terms = {Term::category("site", "news"), Term::category("ad", "7"),
                            Term::category("device", "tv")};
  Intake intake(state);
  Source source;
  Batch batch;
  REQUIRE_FALSE(intake.add({.ts = 1, .id = "a", .terms = terms}, source, batch));
  intake.seal(batch);
  Learner learner(state);
  learner.apply(batch);
  state.configure({.join_window = 60, .monitor = {"device", "site"}});
  learner.close_windows();
  CHECK(state.slices[0].busiest().empty());
  CHECK(state.slices[1].busiest().at(0).value == "news");
}

TEST_CASE("a monitored field's slices count the traffic as it was before sampling") {
  const TwoSiteFeed feed({.sampling = {.r = 5}, .monitor = {"site"}});
  const auto slices = feed.state.slices.at(0).busiest();
  REQUIRE(slices.size() == 2);
  REQUIRE(NameSet{std::string(slices[0].value), std::string(slices[1].value)} ==
          NameSet{"good", "poor"});
  for (const Tally& tally : {slices[0].slice.tally, slices[1].slice.tally}) {
    CHECK(std::abs(tally.events - 75'000) < 4 * std::sqrt(5 * 75'000));
    CHECK(std::abs(tally.calibration() - 1) < 4 / std::sqrt(tally.clicks));
  }
}

}  // namespace
}  // namespace clickodds
