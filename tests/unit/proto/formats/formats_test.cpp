// The files in tests/formats were written by released versions, and must never be written again.

#include <doctest/doctest.h>
#include <fcntl.h>

#include "core/learning/learner.hpp"
#include "proto/formats/model_topic.hpp"
#include "server/io/file.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

std::string saved_file(const std::string& name) {
  return File(CLICKODDS_SOURCE_DIR "/tests/formats/" + name, O_RDONLY).read_rest();
}

/// The logit of the query that the saved models were asked when they were made.
double saved_logit(const FeatureSettings& settings, double bias, const auto& weights) {
  Encoder encoder(settings);
  const std::array<Term, 4> terms = {{{"site", "a"}, {"ad", "1"}, {"price", "0.5"}, {"age", "30"}}};
  REQUIRE(!encoder.resolve(terms));
  return bias + weights.sum(encoder.hash());
}

constexpr double logit_when_saved = 0.097797368814;

TEST_CASE("a model file of format 1 opens whole") {
  const std::string bytes = saved_file("model-v1");
  const State state = read_state(source_of(bytes));
  const Model& model = state.model;
  CHECK(saved_logit(model.features(), model.bias(), model) ==
        doctest::Approx(logit_when_saved).epsilon(1e-9));
  CHECK((bytes_of(state) == bytes));
}

TEST_CASE("a model topic of format 1 opens whole") {
  CHECK(read_piece(saved_file("topic-v1/0")).kind == Piece::Kind::claim);
  const WeightUpdate snapshot = read_update(read_piece(saved_file("topic-v1/1")).bytes, 0);
  const State state = read_state(source_of(read_piece(saved_file("topic-v1/2")).bytes));
  CHECK(state.model.head.version == snapshot.version);

  WeightTable weights(snapshot.features->bits);
  const WeightUpdate delta =
      read_update(read_piece(saved_file("topic-v1/3")).bytes, weights.size());
  weights.apply(snapshot);
  weights.apply(delta);
  CHECK(saved_logit(*snapshot.features, delta.bias, weights) ==
        doctest::Approx(logit_when_saved).epsilon(1e-9));
}

TEST_CASE("a model file that is cut short, changed or from a later release is refused") {
  const std::string bytes = saved_file("model-v1");
  for (std::size_t at = 0; at < bytes.size(); at += 1 + at / 10) {
    std::string changed = bytes;
    changed[at] ^= 1;
    CHECK_THROWS_AS(read_state(source_of(changed)), Damage);
    CHECK_THROWS_AS(read_state(source_of(std::string_view(bytes).substr(0, at))), Damage);
  }
  const std::string later = Format{model_format.magic, 99}.header();
  CHECK_THROWS_WITH(read_state(source_of(later)), doctest::Contains("version 99"));
}

TEST_CASE("a document is cut into pieces that a broker takes") {
  const std::string document(2 * Piece::max_bytes + 1, 'x');
  std::vector<std::string> records;
  write_pieces(
      {.kind = Piece::Kind::state}, [&](const ByteSink& sink) { sink(document); },
      [&](std::string_view record) { records.emplace_back(record); });
  std::string joined;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const Piece piece = read_piece(records[i]);
    CHECK((records[i].size() < 1'000'000 && piece.index == i && piece.last == (i == 2)));
    joined += piece.bytes;
  }
  CHECK((joined == document));
}

}  // namespace
}  // namespace clickodds
