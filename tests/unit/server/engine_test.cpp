#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "server/health/model_watch.hpp"
#include "server/reports/stats.hpp"
#include "tests/unit/server/running_engine.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

std::string engine_bytes(RunningEngine& running) {
  std::string bytes;
  running.engine.inspect([&](const State& state) { bytes = bytes_of(state); });
  return bytes;
}

std::size_t slots_used_by(RunningEngine& running) {
  std::size_t used = 0;
  running.engine.inspect([&](const State& state) { used = state.model.slots_used(); });
  return used;
}

/// The new model has been fitted, to nothing but its bias.
Saved replace_with_blank(RunningEngine& running, const FeatureSettings& features) {
  State state{.model = Model(features, {})};
  state.model.set_bias(-3, 1);
  return running.amend(&Amendments::replace_model, bytes_of(state));
}

TEST_CASE("the engine gives a receipt for a document once it is learned") {
  RunningEngine running;
  const Receipt receipt = running.learn("1 |a b\n\n2 |a b\n0 |a c");
  CHECK(receipt.accepted == 2);
  CHECK(receipt.rejected == 1);
  CHECK(receipt.errors.at(0).line == 3);
  CHECK(running.counts().learned == 2);
}

TEST_CASE("the engine keeps a partition's offset with the events of its records") {
  const ScratchFolder folder;
  {
    RunningEngine running({.data_dir = folder.path});
    Records stretch{"topic/0", "1 |a b\n0 |a c0 |a d", {{4, 13}, {5, 6}}, 7, Landmark{.offset = 5}};
    running.engine.submit(std::array{&stretch});
    CHECK(stretch.records.empty());
    running.learn("");
  }
  RunningEngine running({.data_dir = folder.path});
  CHECK(running.engine.place_in("topic/0").position == 7);
  CHECK(running.engine.place_in("topic/0").landmark.value().offset == 5);
  CHECK(running.engine.place_in("topic/1").position == Origin::nowhere);
  CHECK(running.counts().learned == 3);
}

TEST_CASE("an order that the engine refuses changes nothing") {
  const ScratchFolder folder;
  RunningEngine running({.model = {.monitor = {{"a"}}}, .data_dir = folder.path});
  CHECK(running.await<Sampler>(&Engine::change_sampling, "default", SamplingChange{.r = 5}).r == 5);
  const std::string before = engine_bytes(running);
  CHECK_THROWS_AS(
      running.await<Sampler>(&Engine::change_sampling, "default", SamplingChange{.r = 0.5}),
      UsageError);
  CHECK_THROWS_AS(running.amend(&Amendments::roll_back, 99), NoSuchCheckpoint);
  CHECK_THROWS_WITH(replace_with_blank(running, {.bits = 10, .ignore = {"a"}}),
                    doctest::Contains("--monitor"));
  CHECK(!running.await<bool>(&Engine::end_hold, "default"));
  CHECK((engine_bytes(running) == before));
}

TEST_CASE("the engine reads events by a new model's settings, and a crash keeps that model") {
  const ScratchFolder folder;
  const char* const line = R"({"label":1,"features":{"site":"a","ad":"b"}})";
  std::string bytes;
  Saved replaced;
  {
    RunningEngine running({.data_dir = folder.path});
    running.learn(line);
    CHECK(slots_used_by(running) == 2);
    replaced = replace_with_blank(running, {.bits = 12, .crosses = {{"ad", "site"}}});
    CHECK(running.engine.models().first().current()->head.version == replaced.version);
    running.learn(line);
    CHECK(slots_used_by(running) == 3);
    bytes = engine_bytes(running);
  }
  RunningEngine running({.data_dir = folder.path});
  CHECK((engine_bytes(running) == bytes));
  CHECK(running.amend(&Amendments::roll_back, replaced.undo).version > replaced.version);
  running.learn(line);
  CHECK(slots_used_by(running) == 2);
}

TEST_CASE("an engine that saves nothing can replace its model, but not undo that") {
  RunningEngine running;
  running.learn("1 |a b");
  CHECK(!replace_with_blank(running, {.bits = 8}).undo);
  CHECK(slots_used_by(running) == 0);
}

TEST_CASE("a model that is deleted while it is being watched reads as one that knows nothing") {
  RunningEngine running;
  running.await<Saved>(&Engine::amend, [](Amendments& to) { return to.put_model("b", {}); });
  for (int i = 0; i < 1000; ++i) running.learn("1 |a b\n0 |a c");
  const auto model = std::static_pointer_cast<const LiveModel>(running.engine.models().named("b"));
  ModelWatch watch("b", model, &running.engine, running.telemetry, [&] {
    Json stats = stats_json(*model->figures());
    stats["ready"] = true;
    return stats;
  });
  CHECK(watch.stats()["fields"].size() == 1);

  running.await<Saved>(&Engine::amend, [](Amendments& to) { return to.delete_model("b"); });
  watch.look();
  CHECK(watch.stats()["fields"].empty());
  const auto version = model->current_with_table();
  CHECK(!version->fields->contains("a"));
  CHECK(!version->weights.of(hash_of(single_key("a", "b"))).used());
}

}  // namespace
}  // namespace clickodds
