#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <set>

#include "core/learning/learner.hpp"
#include "tests/unit/decoded.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

/// With a few characters changed, added or taken out, chosen among those that have a meaning.
std::string mutated(std::string line, Random& random) {
  constexpr std::string_view alphabet = "a0159.-e \t|:\"\\,{}[]\x01\xC3\xA3";
  do {
    const std::size_t at = random.next() % line.size();
    const std::size_t copies = random.uniform() < 0.05 ? 70 : random.next() % 2;
    line.replace(at, random.next() % 2, copies, alphabet[random.next() % alphabet.size()]);
  } while (random.uniform() < 0.3);
  return line;
}

TEST_CASE("a line means the same whatever lines have come before it") {
  Random random = Random::seeded(1);
  for (std::string usual : {
           "1 2 'id7|site news |tags a b|a_name_of_some_length 14.0 | loose  |none |z 9",
           "0 |a x\t|b y ",
           "0 |a http://x:80 y:1e18 |b S\u00e3o :5 in:1e-9",
           "0 |a x |b y:2 |c:3 z :4 | k:v w |d S\u00e3o",
           R"({"label":1,"features":{"site":"news","hour":14,"tags":["a",true],"no":null}})",
           R"({"features":{"a":"","":"x","c":"São"},"id":7.0,"ts":1.5,"weight":"2","label":0})",
           "{\"x\":\"y\",\"z\":[1],\"upstream_r\":\t10\t,\"features\": { \"a\" : -0.5 } } ",
       }) {
    const Line usual_line = Line::of(Padded::of(usual));
    LineDecoder decoder;
    Event event;
    int fitted = 0;
    for (int i = 0; i < 3000; ++i) {
      do {
        REQUIRE(!decoder.decode(usual_line, event));
      } while (event.layout.id == 0);

      std::string line = mutated(usual, random);
      INFO(line);
      REQUIRE(decoded(decoder, Line::of(Padded::of(line))) == decoded(line));
      const bool accepted = !decoder.decode(Line::of(Padded::of(line)), event);
      fitted += accepted && line != usual && event.layout.id != 0 ? 1 : 0;
      const bool skimmed = !decoder.decode(Line::of(Padded::of(line)), event, max_features);
      REQUIRE(skimmed == accepted);
    }
    CHECK(fitted > 20);
  }
}

TEST_CASE("odd lines do not cost the usual ones their template") {
  LineDecoder decoder;
  const auto parsed_in_full = [&](std::string line, int times) {
    int count = 0;
    for (Event event; times > 0; --times) {
      REQUIRE(!decoder.decode(Line::of(Padded::of(line)), event));
      count += event.layout.id == 0 ? 1 : 0;
    }
    return count;
  };
  const std::string usual = R"({"label":1,"features":{"a":"x","b":"y"}})";
  const std::string other = R"({"features":{"a":"x","b":"y"},"label":1})";
  CHECK(parsed_in_full(usual, 100) == 2);
  CHECK(parsed_in_full(other, 3) == 3);
  CHECK(parsed_in_full(usual, 100) == 0);
  CHECK(parsed_in_full(R"({"label":"0","features":{"a":null}})", 1) == 0);
  CHECK(parsed_in_full(other, 100) == 4);
  CHECK(parsed_in_full(R"({"label":1,"features":{"a":{"x":1}}})", 100) == 100);
  CHECK(parsed_in_full(R"({"labels":{"win":[1]},"features":{"a":"x"}})", 100) == 100);
}

TEST_CASE("one long list neither adds terms to later lines nor keeps its template") {
  LineDecoder decoder;
  Event event;
  const auto decode_list_of = [&](std::size_t size) {
    std::string line = fmt::format(R"({{"label":0,"features":{{"segments":[{}],"site":"a"}}}})",
                                   fmt::join(std::vector(size, 7), ","));
    REQUIRE(!decoder.decode(Line::of(Padded::of(line)), event));
    return event.layout.id;
  };
  for (int i = 0; i < 2; ++i) decode_list_of(5000);
  const std::uint64_t of_long_lists = decode_list_of(4000);
  CHECK(of_long_lists != 0);
  CHECK(event.terms.size() == 4001);
  for (int i = 0; i < 4; ++i) CHECK(decode_list_of(2) == 0);
  CHECK(decode_list_of(2) > of_long_lists);
  CHECK(event.terms.size() == 3);
}

TEST_CASE("a field that is null is still seen to be sent") {
  LineDecoder decoder;
  Event event;
  std::string line = R"({"label":0,"features":{"a":"x","price":null}})";
  for (int i = 0; i < 3; ++i) REQUIRE(!decoder.decode(Line::of(Padded::of(line)), event));
  REQUIRE(event.layout.id != 0);
  Encoder encoder({});
  REQUIRE(!encoder.resolve(event.terms, event.layout));
  CHECK(encoder.hash().hashes.size() == 1);
  CHECK(encoder.fields_seen() == NameSet{"a", "price"});
}

/// Twenty fields, of which some are left out, null or lists. An amount or a printed list is rare.
std::string untidy_line(Random& random, bool as_json) {
  const auto value = [&] {
    constexpr auto odd =
        std::to_array<std::string_view>({"S\u00e3o", "1.50", "a_value_of_some_length"});
    const std::uint64_t pick = random.next() % 50;
    if (random.uniform() < 0.001) return std::string("{p,q}");
    return pick < odd.size() ? std::string(odd[pick]) : fmt::to_string(pick);
  };
  std::vector<std::string> members;
  for (int field = 0; field < 20; ++field) {
    // In JSON, the members that follow a bracket must be there for the line to fit a template.
    const bool stays = field == 0 || field == 5 || field == 6;
    if (!stays && random.uniform() < 0.2) continue;
    std::string text = !as_json ? value() : random.uniform() < 0.1 ? "null" : '"' + value() + '"';
    while (field == 5 && random.uniform() < 0.4) text += as_json ? ",7" : " " + value();
    if (field == 5 && as_json) text = fmt::format("[{}]", text);
    if (random.uniform() < 0.001) text = as_json ? R"({"n":2.5})" : "n:2.5";
    const std::string name = fmt::format("{:f>{}}", field, field);
    members.push_back(as_json ? fmt::format(R"("{}":{})", name, text)
                              : fmt::format("{} {}", name, text));
  }
  const int label = random.uniform() < 0.3 ? 1 : 0;
  if (!as_json) return fmt::format("{} |{}", label, fmt::join(members, " |"));
  return fmt::format(R"({{"label":{},"features":{{{}}}}})", label, fmt::join(members, ","));
}

TEST_CASE("untidy lines come to share a layout, and mean what they did") {
  for (const bool as_json : {false, true}) {
    Random random = Random::seeded(3);
    LineDecoder decoder;
    int fitted = 0;
    for (int i = 0; i < 5000; ++i) {
      std::string line = untidy_line(random, as_json);
      const bool odd = i % 4 == 0;
      if (odd) line = mutated(line, random);
      INFO(line);
      Event event;
      if (!odd && !decoder.decode(Line::of(Padded::of(line)), event))
        fitted += event.layout.id == 0 ? 0 : 1;
      REQUIRE(decoded(decoder, Line::of(Padded::of(line))) == decoded(line));
    }
    CHECK(fitted > 2500);
  }
}

TEST_CASE("an encoder makes the same of an untidy line, with its layout or not") {
  for (const FeatureSettings& features :
       std::initializer_list<FeatureSettings>{{},
                                              {.cross_all = true},
                                              {.bucket = {"f2", "ff3.n"}, .ignore = {"fff4"}},
                                              {.crosses = {{"0", "ffff5"}, {"1", "f2"}}},
                                              {.vocabularies = {{"1", {{"3", "4"}, "other"}}}},
                                              {.interactions = true}}) {
    Random random = Random::seeded(4);
    LineDecoder decoder;
    Encoder quick(features);
    Encoder plain(features);
    int repeated = 0;
    std::string line;
    for (int i = 0; i < 3000; ++i) {
      if (i % 3 == 0) line = untidy_line(random, /*as_json=*/i / 500 % 2 == 1);
      if (i >= 2900) {  // A whole line, and one of the same layout without any value.
        line = fmt::format(R"({{"label":0,"features":{{"0":{0},"ffff5":{0}}}}})",
                           i % 4 == 1 ? "null" : "7");
      }
      Event event;
      REQUIRE(!decoder.decode(Line::of(Padded::of(line)), event));
      REQUIRE(!quick.resolve(event.terms, event.layout));
      repeated += quick.repeats_fields() ? 1 : 0;
      if (i % 7 == 0) continue;  // As for a non-click that is only checked.
      const Features got = quick.hash();
      REQUIRE(!plain.resolve(event.terms));
      const Features expected = plain.hash();
      REQUIRE(std::ranges::equal(got.hashes, expected.hashes));
      REQUIRE(std::ranges::equal(got.fields, expected.fields));
      REQUIRE(std::ranges::equal(got.values, expected.values));
      const auto named = [](const Single& s) { return std::tie(s.field->name, s.value, s.key); };
      REQUIRE(std::ranges::equal(quick.singles(), plain.singles(), {}, named, named));
      const auto hash_of_name = [](const Single& s) {
        return hash_of(single_key(s.field->name, s.value));
      };
      REQUIRE(std::ranges::equal(quick.singles(), got.hashes.first(got.singles), {}, hash_of_name));
    }
    CHECK(repeated > 100);
  }
}

TEST_CASE("a sender's endless names make the decoder and the encoder forget, and nothing else") {
  LineDecoder decoder;
  Encoder encoder({});
  std::set<std::uint64_t> layouts;
  for (int i = 0; i < 60'000; ++i) {
    const std::string name = fmt::format("n{}", i);
    std::string line = fmt::format("0 |a x |{} y |b z", name);
    Event event;
    REQUIRE(!decoder.decode(Line::of(Padded::of(line)), event));
    layouts.insert(event.layout.id);
    REQUIRE(!encoder.resolve(event.terms, event.layout));
    const std::array keys = {single_key("a", "x"), single_key(name, "y"), single_key("b", "z")};
    REQUIRE(std::ranges::equal(encoder.hash().hashes, keys, {}, {}, hash_of));
  }
  CHECK(layouts.size() > 1);
}

/// The saved state after lines in runs of a few shapes, and how many of them had a layout.
std::pair<std::string, int> learned(const FeatureSettings& features, bool with_layouts) {
  constexpr std::array<std::string_view, 4> shapes = {
      "{0} |a {1} |b {2}.0 |c {1} {2}", "{0} |b {2} |a {1}", "{0} |a {1} |b {2} |a x{2}",
      R"({{"label":{0},"features":{{"c":"{1}","b":{2}}}}})"};
  State state{.model = Model(features, {})};
  state.configure({.sampling = {.r = 2}, .monitor = {"b"}});
  Intake intake(state);
  LineDecoder decoder;
  Source source;
  Batch batch;
  Random random = Random::seeded(2);
  int layouts = 0;
  for (std::size_t i = 0; i < 1000; ++i) {
    const std::uint64_t bits = random.next();
    const std::string_view shape = shapes[(i / 40 + (bits % 11 == 0 ? 1 : 0)) % shapes.size()];
    std::string line = fmt::format(fmt::runtime(shape), bits % 2, bits % 97, bits % 7);
    Event event;
    REQUIRE(!decoder.decode(Line::of(Padded::of(line)), event, intake.skim_bytes()));
    if (!with_layouts) event.layout = {};
    layouts += event.layout.id == 0 ? 0 : 1;
    REQUIRE(!intake.add(event, source, batch));
  }
  intake.seal(batch);
  Learner(state).apply(batch);
  return {bytes_of(state), layouts};
}

TEST_CASE("knowing a layout changes nothing that is learned") {
  for (const FeatureSettings& features : std::initializer_list<FeatureSettings>{
           {.bits = 10},
           {.bits = 10, .cross_all = true},
           {.bits = 10, .crosses = {{"a", "b"}}},
           {.bits = 10, .bucket = {"b"}},
           {.bits = 10, .ignore = {"c"}},
       }) {
    const auto [bytes, layouts] = learned(features, true);
    CHECK(layouts > 400);
    CHECK((bytes == learned(features, false).first));
  }
}

}  // namespace
}  // namespace clickodds
