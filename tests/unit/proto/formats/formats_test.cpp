// The files in tests/formats were written by released versions, and must never be written again.

#include <doctest/doctest.h>
#include <fcntl.h>

#include "core/base/logistic.hpp"
#include "core/learning/learner.hpp"
#include "proto/formats/layout.hpp"
#include "proto/formats/model_topic.hpp"
#include "proto/formats/sections.hpp"
#include "server/io/file.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

std::string saved_file(const std::string& name) {
  return File(CLICKODDS_SOURCE_DIR "/tests/formats/" + name, O_RDONLY).read_rest();
}

/// The logit of the query that the saved models were asked when they were made.
double saved_logit(const FeatureSettings& settings, const Weights& weights) {
  Encoder encoder(settings);
  const std::array<Term, 4> terms = {{{"site", "a"}, {"ad", "1"}, {"price", "0.5"}, {"age", "30"}}};
  REQUIRE(!encoder.resolve(terms));
  return logit_of(weights, encoder.hash());
}

constexpr double logit_when_saved = 0.097797368814;

TEST_CASE("a model file of format 1 opens whole") {
  const std::string bytes = saved_file("model-v1");
  const State state = read_state(source_of(bytes));
  const Model& model = state.model;
  CHECK(saved_logit(model.features(), model.weights()) ==
        doctest::Approx(logit_when_saved).epsilon(1e-6));
  const std::string migrated = bytes_of(state);
  CHECK((bytes_of(read_state(source_of(migrated))) == migrated));
}

TEST_CASE("a model topic of format 1 opens whole") {
  CHECK(read_piece(saved_file("topic-v1/0")).kind == Piece::Kind::claim);
  UpdateReader reader;
  const WeightUpdate snapshot = reader.read(read_piece(saved_file("topic-v1/1")).bytes);
  const State state = read_state(source_of(read_piece(saved_file("topic-v1/2")).bytes));
  CHECK(state.model.head.version == snapshot.version);

  WeightCopy weights(*snapshot.features);
  const WeightUpdate delta = reader.read(read_piece(saved_file("topic-v1/3")).bytes);
  weights.apply(snapshot);
  weights.apply(delta);
  CHECK(saved_logit(*snapshot.features, weights.weights()) ==
        doctest::Approx(logit_when_saved).epsilon(1e-6));
}

TEST_CASE("a model file and an update of format 2 open whole") {
  const doctest::Approx logit_of_both = doctest::Approx(logit(0.302885461346058)).epsilon(1e-6);
  const State state = read_state(source_of(saved_file("model-v2")));
  CHECK(saved_logit(state.model.features(), state.model.weights()) == logit_of_both);

  const std::string record = saved_file("updates-v2").substr(sizeof(std::uint64_t));
  const WeightUpdate snapshot = UpdateReader().read(read_piece(record).bytes);
  WeightCopy weights(*snapshot.features);
  weights.apply(snapshot);
  CHECK(saved_logit(*snapshot.features, weights.weights()) == logit_of_both);
}

TEST_CASE("a model file, an update and waiting impressions of format 3 open whole") {
  const doctest::Approx logit_of_both = doctest::Approx(logit(0.345221286746254)).epsilon(1e-6);
  const State state = read_state(source_of(saved_file("model-v3")));
  CHECK(saved_logit(state.model.features(), state.model.weights()) == logit_of_both);

  const std::string record = saved_file("updates-v3").substr(sizeof(std::uint64_t));
  const WeightUpdate snapshot = UpdateReader().read(read_piece(record).bytes);
  WeightCopy weights(*snapshot.features);
  weights.apply(snapshot);
  CHECK(saved_logit(*snapshot.features, weights.weights()) == logit_of_both);

  ExampleList list;
  read_framed(waiting_format, source_of(saved_file("waiting-v3")),
              [&](Reader& in, std::uint32_t) { in(list); });
  std::vector<FieldId> last_fields;
  for (ExampleList::Cursor at; list.has(at);)
    last_fields.push_back(list.next(at).features.fields.back());
  const FieldId cross = cross_id(field_id("site"), field_id("ad"));
  CHECK(last_fields == std::vector{cross, cross, field_id("site")});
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

/// A model file of today, with one more section before its end.
std::string with_a_new_section(const State& state, Need need) {
  std::string contents;
  const std::string today = bytes_of(state);
  read_framed(model_format, source_of(today), [&](Reader& in, std::uint32_t) {
    for (std::string name; !(name = in.take<std::string>()).empty();) {
      Writer{contents}(name, in.take<bool>());
      for (std::string chunk = "?"; !chunk.empty();)
        Writer{contents}(chunk = in.take<std::string>());
    }
  });
  std::string file;
  write_framed(
      model_format, [&](std::string_view more) { file += more; },
      [&](Writer& out) {
        for (const char byte : contents) out(byte);
        write_sections(out, [&](SectionWriter& section) {
          section("colours", need, std::vector<double>(20'000, 0.5));
        });
      });
  return file;
}

TEST_CASE(
    "an unknown section is skipped if it is optional, and refused by name if it is required") {
  const State state = read_state(source_of(saved_file("model-v1")));
  CHECK((bytes_of(read_state(source_of(with_a_new_section(state, Need::optional)))) ==
         bytes_of(state)));
  CHECK_THROWS_WITH_AS(read_state(source_of(with_a_new_section(state, Need::required))),
                       doctest::Contains("\"colours\""), TooNew);
}

TEST_CASE("a counted array is read by a release in which it is longer or shorter") {
  const std::array three = {1, 2, 3};
  std::string bytes;
  Writer{bytes}(Counted{three}, Counted{three});
  std::array<int, 2> shorter{};
  std::array<int, 4> longer{};
  Reader{bytes}(Counted{shorter}, Counted{longer});
  CHECK((shorter == std::array{1, 2}));
  CHECK((longer == std::array{1, 2, 3, 0}));
}

TEST_CASE("a document is cut into pieces that a broker takes") {
  const std::string document(2 * Piece::max_bytes + 1, 'x');
  std::vector<std::string> records;
  write_pieces(
      {.kind = Piece::Kind::state}, Piece::max_bytes, [&](const ByteSink& sink) { sink(document); },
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
