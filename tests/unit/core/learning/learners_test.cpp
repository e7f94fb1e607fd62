#include "core/learning/learners.hpp"

#include <doctest/doctest.h>

#include "core/learning/batcher.hpp"
#include "proto/events/line_decoder.hpp"
#include "proto/formats/journal_file.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

State joining(const ModelRole& role, FeatureSettings features = {.bits = 10}) {
  State state{.model = Model(std::move(features), {}), .role = role};
  state.configure({.join_window = 20});
  return state;
}

/// A model of clicks, a copy of it, one of wins, and one that ignores a field.
State four_models() {
  State state = joining({});
  state.named.push_back(joining({.name = "copy", .from = "default"}));
  state.named.push_back(joining({.name = "win", .outcome = "win"}));
  state.named.push_back(joining({.name = "blind"}, {.bits = 10, .ignore = {"ad"}}));
  return state;
}

/// Impressions with late clicks and wins. Now and then one is labelled for the wins alone.
std::vector<Batch> batches_for(const State& state) {
  std::vector<Batch> batches;
  Batcher batcher(state, {2 << 10, [&](const Batch& batch) { batches.push_back(batch); },
                          [](const Notice&) {}});
  LineDecoder decoder;
  Source source;
  const auto send = [&](std::string line) {
    REQUIRE(!batcher.add(source, [&](Event& event, std::size_t /*skim_bytes*/) {
      return decoder.decode(Line::of(Padded::of(line)), event);
    }));
    batcher.flush_if_full({});
  };
  Random random = Random::seeded(1);
  for (int i = 1; i <= 3000; ++i) {
    send(fmt::format(R"({{"id":{0},"ts":{0},"features":{{"ad":{1},"site":{2}}}}})", i,
                     random.next() % 500, random.next() % 5));
    if (random.uniform() < 0.4) send(fmt::format(R"({{"outcome":"win","id":{}}})", i));
    if (random.uniform() < 0.2) send(fmt::format(R"({{"click":{}}})", i));
    if (i % 100 == 0) send(R"({"labels":{"win":0},"features":{"exchange":"x"}})");
  }
  batcher.flush({});
  return batches;
}

TEST_CASE("models learn the same from batches in one turn as one by one") {
  State one_by_one = four_models();
  State in_one_turn = four_models();
  const std::vector<Batch> batches = batches_for(one_by_one);
  std::vector<const Batch*> all;
  for (Learners learners(one_by_one); const Batch& batch : batches) {
    learners.apply(batch);
    all.push_back(&batch);
  }
  Learners(in_one_turn).apply(all);
  CHECK(in_one_turn.find("copy")->contest.blocks > 10);
  CHECK((bytes_of(one_by_one) == bytes_of(in_one_turn)));
}

TEST_CASE("features that models share are queued once, and teach what their own copies would") {
  State shared = four_models();
  const std::vector<Batch> batches = batches_for(shared);
  std::size_t with_lines_for_wins_alone = 0;
  std::string journal = journal_format.header();
  std::uint64_t number = 0;
  for (Learners learners(shared); const Batch& batch : batches) {
    CHECK(batch.of_model(1).like == 0);
    CHECK(batch.of_model(1).examples.features.hashes.empty());
    with_lines_for_wins_alone += batch.of_model(2).like ? 0 : 1;
    CHECK(batch.of_model(3).like.has_value() == batch.examples.features.hashes.empty());
    learners.apply(batch);
    append_record(journal, ++number, 0, batch);
  }
  CHECK(with_lines_for_wins_alone == 30);

  State replayed = four_models();
  Learners learners(replayed);
  read_journal(journal, 1, UINT64_MAX, [&](const Batch& batch) {
    CHECK(batch.of_model(1).examples.features == batch.examples.features);
    learners.apply(batch);
  });
  CHECK((bytes_of(shared) == bytes_of(replayed)));
}

TEST_CASE("models that share their names lack none that they would have alone") {
  State state = four_models();
  for (Learners learners(state); const Batch& batch : batches_for(state)) learners.apply(batch);
  const NameList& names = state.find("win")->names;
  CHECK(names.fields() == NameSet{"ad", "exchange", "site"});
  CHECK(names.entries.size() > 490);
  CHECK(names.entries.size() <= 500 + 5 + 1);
  CHECK((names == state.names));
  CHECK(state.find("blind")->names.fields() == NameSet{"site"});
}

}  // namespace
}  // namespace clickodds
