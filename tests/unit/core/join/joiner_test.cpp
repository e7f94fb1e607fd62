#include <doctest/doctest.h>

#include <cmath>
#include <optional>
#include <string>

#include "core/learning/intake.hpp"
#include "core/learning/learner.hpp"

namespace clickodds {
namespace {

State joining_state(double r) {
  State state{.model = Model({.bits = 10}, {})};
  state.configure({.sampling = {.r = r}, .guard = {.enabled = false}, .join_window = 60});
  return state;
}

/// Feeds a learner with a window of 60 seconds, one line to a batch.
struct JoinFeed {
  explicit JoinFeed(double r = 1) : state(joining_state(r)) {}

  void impression(const std::string& id, std::optional<double> ts) {
    const std::array terms = {Term::category("ad", id)};
    add({.kind = EventKind::impression, .ts = ts, .id = id, .terms = terms});
  }
  void click(const std::string& id, std::optional<double> ts) {
    add({.kind = EventKind::click, .ts = ts, .id = id});
  }
  /// Moves the events' own time on, with an impression that then waits.
  void advance_to(double ts) { impression("at " + std::to_string(ts), ts); }
  void set_clock(double clock) {
    intake.set_time(clock, 1e9);
    submit();
  }

  void add(const Event& event) {
    REQUIRE_FALSE(intake.add(event, source, batch));
    submit();
  }
  void submit(bool ended = false) {
    batch.origin = {.name = source.name, .ended = ended};
    intake.seal(batch);
    learner.apply(batch);
    batch.clear();
    const Counts& n = state.counts;
    REQUIRE(n.received == n.learned + n.sampled_out + n.click_lines + state.joiner.pending());
  }

  State state;
  Intake intake{state};
  Learner learner{state};
  Source source{.name = "ads"};
  Batch batch;
  const ClickCounts& clicks = state.joiner.counts;
};

TEST_CASE_FIXTURE(JoinFeed, "a clicked impression is learned no sooner than one without a click") {
  impression("a", 1000);
  impression("b", 1000);
  click("a", 1001);
  advance_to(1060);
  CHECK(state.counts.learned == 0);
  advance_to(1060.5);
  CHECK(state.counts.learned == 2);
  CHECK(state.counts.positives == 1);
  CHECK(clicks.joined == 1);
}

TEST_CASE_FIXTURE(JoinFeed, "a click that comes before its impression makes it a positive") {
  click("a", 1000);
  impression("a", 1030);
  advance_to(1100);
  CHECK(state.counts.positives == 1);
  CHECK(clicks.early == 1);
}

TEST_CASE_FIXTURE(JoinFeed, "a repeated click counts once, within the window or after it") {
  impression("a", 1000);
  click("a", 1001);
  click("a", 1002);
  advance_to(1100);
  click("a", 1101);
  CHECK(state.counts.positives == 1);
  CHECK(clicks.joined == 1);
  CHECK(clicks.duplicate == 2);
  CHECK(clicks.late == 0);
}

TEST_CASE_FIXTURE(JoinFeed, "a click is in time up to the window's end, and late after it") {
  for (const char* id : {"a", "b", "c"}) impression(id, 1000);
  click("a", 1060);
  click("b", 1060.5);  // Its impression is still waiting.
  click("c", 5000);    // Its impression has been learned.
  CHECK(state.counts.learned == 3);
  CHECK(state.counts.positives == 1);
  CHECK(clicks.late == 2);
  CHECK(clicks.late_ratio() == doctest::Approx(2.0 / 3));
}

TEST_CASE_FIXTURE(JoinFeed, "a click for no impression is forgotten after two windows") {
  click("a", 1000);
  advance_to(1120);
  CHECK(clicks.unmatched == 0);
  advance_to(1121);
  CHECK(clicks.unmatched == 1);
  impression("a", 1122);
  learner.close_windows();
  CHECK(state.counts.positives == 0);
}

TEST_CASE_FIXTURE(JoinFeed, "without times of their own, windows end by the daemon's clock") {
  set_clock(0);
  impression("a", std::nullopt);
  impression("b", std::nullopt);
  set_clock(59);
  click("a", std::nullopt);
  CHECK(state.counts.learned == 0);
  set_clock(61);
  click("b", std::nullopt);
  CHECK(state.counts.learned == 2);
  CHECK(state.counts.positives == 1);
  CHECK(clicks.late == 1);
}

TEST_CASE_FIXTURE(JoinFeed, "windows stay open for a source that lags, until it ends") {
  source.name = "clicks";
  click("z", 990);
  source.name = "ads";
  impression("a", 1000);
  advance_to(2000);
  source.name = "clicks";
  click("a", 1010);
  CHECK(state.counts.learned == 0);
  submit(true);
  CHECK(state.counts.positives == 1);
}

TEST_CASE_FIXTURE(JoinFeed, "a click waits for an impression that is queued behind later ones") {
  const auto from = [&](const char* name) { source.name = name; };
  from("slow");
  advance_to(998);
  from("fast");
  advance_to(999);
  click("a", 1005);
  for (int ts = 1010; ts <= 2000; ts += 10) advance_to(ts);
  from("slow");
  click("stray", 1000);
  impression("a", 1000);
  for (int ts = 1001; ts <= 2001; ts += 10) advance_to(ts);
  for (int ts = 2003; ts < 4000; ts += 10) {
    from("fast");
    advance_to(ts);
    from("slow");
    advance_to(ts + 1);
  }
  CHECK(state.counts.positives == 1);
  CHECK(clicks.unmatched == 1);
}

TEST_CASE("an outcome that was taken does not expire a later one with its id") {
  Conditions conditions;
  conditions.add({{.id = 7, .ts = 10}, 1});
  REQUIRE(conditions.take(7));
  conditions.add({{.id = 7, .ts = 500}, 2});
  conditions.add({{.id = 8, .ts = NAN}, 2});
  conditions.drop_oldest();
  CHECK(conditions.take(7).value_or(Stamp{}).ts == 500);
  conditions.drop_oldest();
  conditions.drop_oldest();
  CHECK(conditions.by_id.empty());
}

TEST_CASE("impressions are sampled only once their labels are known") {
  JoinFeed feed(50);
  for (int i = 0; i < 5000; ++i) {
    feed.impression(std::to_string(i), 1000 + i);
    if (i >= 30 && i % 10 == 0) feed.click(std::to_string(i - 30), 1000 + i);
  }
  feed.learner.close_windows();
  const Counts& counts = feed.state.counts;
  CHECK(counts.positives == 497);
  const double expected = (5000 - 497) / 50.0;
  CHECK(std::abs(counts.learned - counts.positives - expected) < 4 * std::sqrt(expected));
}

}  // namespace
}  // namespace clickodds
