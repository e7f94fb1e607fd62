// The clients' tests check that they write these bytes. These check what the bytes mean.

#include <doctest/doctest.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "core/features/values.hpp"
#include "proto/events/json_decoder.hpp"

namespace clickodds {
namespace {

nlohmann::json read_vectors(const std::string& file) {
  auto vectors =
      nlohmann::json::parse(std::ifstream(CLICKODDS_SOURCE_DIR "/proto/vectors/" + file));
  REQUIRE(!vectors.empty());
  return vectors;
}

nlohmann::json present_terms(std::span<const Term> terms) {
  auto list = nlohmann::json::array();
  for (const Term& term : terms) {
    if (term.x != 0) list.push_back({term.field, category_name(term.value), term.x});
  }
  return list;
}

TEST_CASE("the events that clients write decode to what they were given") {
  for (const nlohmann::json& vector : read_vectors("events.json")) {
    std::string bytes = vector["bytes"];
    CAPTURE(bytes);
    JsonDecoder decoder;
    Event event;
    REQUIRE(!decoder.decode_event(Padded::of(bytes), event));
    CHECK(event.kind == (vector["clicked"] == true ? EventKind::positive : EventKind::negative));
    CHECK(std::string(event.id) == vector.value("id", ""));
    CHECK(event.weight == vector.value("weight", 1.0));
    CHECK(event.upstream_r.value_or(1) == vector.value("upstream_r", 1.0));
    CHECK(present_terms(event.terms) == vector["terms"]);
  }
}

TEST_CASE("the queries that clients write decode to what they were given") {
  for (const nlohmann::json& vector : read_vectors("queries.json")) {
    std::string bytes = vector["bytes"];
    CAPTURE(bytes);
    JsonDecoder decoder;
    BatchQuery batch;
    REQUIRE(!decoder.decode_batch(Padded::of(bytes), batch));
    CHECK(present_terms(batch.shared) == vector["shared_terms"]);
    REQUIRE(batch.ends.size() == vector["item_terms"].size());
    for (std::size_t i = 0; i < batch.ends.size(); ++i) {
      CHECK(present_terms(batch.item(i)) == vector["item_terms"][i]);
    }
  }
}

}  // namespace
}  // namespace clickodds
