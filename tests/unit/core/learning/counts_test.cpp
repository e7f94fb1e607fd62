#include <doctest/doctest.h>

#include "core/learning/learner.hpp"
#include "core/learning/model_set.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

/// Reads the counts after each batch, which is when a version may be published.
struct Auditor {
  explicit Auditor(const RunSettings& settings) : state(small_state(settings)) {
    auto& [middle, last] = state.joiner.maturing;
    for (ImpressionQueue* queue : {&state.joiner.waiting, &middle, &last})
      queue->chunk_bytes = 1000;
  }

  void apply(const Batch& batch) {
    learner.apply(batch);
    const Counts& n = state.counts;
    ++audits;
    faults += n.received != n.learned + n.sampled_out + n.held() + state.joiner.pending() ? 1 : 0;
  }

  State state;
  Learner learner{state};
  int audits = 0;
  int faults = 0;
};

TEST_CASE("the counts add up whenever they can be read, through a fresh start") {
  Auditor auditor({});
  for (const std::uint64_t world : {1, 2}) {
    for (const Batch& batch :
         generated_batches(auditor.state, 10, 4000, {.ctr = 0.2, .world = world, .fields = 3})) {
      auditor.apply(batch);
    }
  }
  CHECK(auditor.state.model.head.restarts > 0);
  CHECK(auditor.audits > 0);
  CHECK(auditor.faults == 0);

  SUBCASE("and the count of fresh starts stays with the name, in a promotion and in a file") {
    State& state = auditor.state;
    const std::uint64_t restarts = state.model.head.restarts;
    State& copy = state.named.emplace_back(State{.model = Model(state.model.features(), {})});
    copy.role = {.name = "copy", .from = state.role.name};
    copy.joiner.number = 1;
    trade_places(copy, state);
    const std::string bytes = bytes_of(state);
    const State read = read_state(source_of(bytes));
    CHECK(read.model.head.restarts == 0);
    CHECK(read.counts.restarts == restarts);
    CHECK(read.find("copy")->counts.restarts == 0);
  }
}

TEST_CASE("the counts add up whenever they can be read, while impressions wait for two windows") {
  Auditor auditor({.join_window = 60, .attribution = {.window = 600}});
  Intake intake(auditor.state);
  Source source;
  Batch batch;
  const std::array terms = {Term::category("ad", "a")};
  for (int second = 1; second <= 3000; ++second) {
    const std::string id = std::to_string(second);
    const Event event{.kind = EventKind::impression, .ts = second, .id = id, .terms = terms};
    REQUIRE_FALSE(intake.add(event, source, batch));
    intake.seal(batch);
    auditor.apply(batch);
    batch.clear();
  }
  CHECK(auditor.state.counts.learned > 2000);
  CHECK(auditor.faults == 0);
}

}  // namespace
}  // namespace clickodds
