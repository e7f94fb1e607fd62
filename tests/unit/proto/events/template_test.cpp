#include <doctest/doctest.h>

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

TEST_CASE("a line means the same whether or not a template reads it") {
  Random random = Random::seeded(1);
  for (std::string usual : {
           "1 2 'id7|site news |tags a b|a_name_of_some_length 14.0 | loose  |none |z 9",
           "0 |a x\t|b y ",
           R"({"label":1,"features":{"site":"news","hour":14,"tags":["a",true],"no":null}})",
           R"({"features":{"a":{"b":1,"c":0},"":"x"},"id":7.0,"ts":1.5,"weight":"2","label":0})",
           "{\"x\":\"y\",\"z\":[1],\"upstream_r\":\t10\t,\"features\": { \"a\" : -0.5 } } ",
       }) {
    const Line usual_line = Line::of(Padded::of(usual));
    LineDecoder decoder;
    Event event;
    int fitted = 0;
    for (int i = 0; i < 3000; ++i) {
      do {
        REQUIRE(!decoder.decode(usual_line, event));
      } while (event.layout == Layout::unknown);

      std::string line = mutated(usual, random);
      INFO(line);
      REQUIRE(decoded(decoder, Line::of(Padded::of(line))) == decoded(line));
      const bool accepted = !decoder.decode(Line::of(Padded::of(line)), event);
      fitted += accepted && line != usual && event.layout != Layout::unknown ? 1 : 0;
    }
    CHECK(fitted > 20);
  }
}

TEST_CASE("odd lines cost the usual ones their template only briefly") {
  LineDecoder decoder;
  const auto parsed_in_full = [&](std::string line, int times) {
    int count = 0;
    for (Event event; times > 0; --times) {
      REQUIRE(!decoder.decode(Line::of(Padded::of(line)), event));
      count += event.layout == Layout::unknown ? 1 : 0;
    }
    return count;
  };
  CHECK(parsed_in_full("1 |a x |b y", 100) == 2);
  CHECK(parsed_in_full("1 |a x", 1) == 1);
  CHECK(parsed_in_full("1 |a x |b y", 100) == 0);
  CHECK(parsed_in_full("1 |a x", 1) + parsed_in_full("1 |b y", 1) == 2);
  CHECK(parsed_in_full("1 |a x |b y", 100) == 2);
}

/// Twenty fields, less a fifth of them at random.
std::string line_with_omissions(Random& random) {
  std::string line = random.uniform() < 0.3 ? "1" : "0";
  for (int field = 0; field < 20; ++field) {
    if (random.uniform() < 0.2) continue;
    line += fmt::format(" |{:f>{}} {}", field, field, random.next() % 50);
  }
  return line;
}

TEST_CASE("lines that leave fields out come to share a template, and mean what they did") {
  Random random = Random::seeded(3);
  LineDecoder decoder;
  int fitted = 0;
  for (int i = 0; i < 5000; ++i) {
    std::string line = line_with_omissions(random);
    const bool odd = i % 4 == 0;
    if (odd) line = mutated(line, random);
    INFO(line);
    Event event;
    if (!odd && !decoder.decode(Line::of(Padded::of(line)), event))
      fitted += event.layout == Layout::unknown ? 0 : 1;
    REQUIRE(decoded(decoder, Line::of(Padded::of(line))) == decoded(line));
  }
  CHECK(fitted > 2500);
}

TEST_CASE("an encoder makes the same of a line that leaves fields out, with its layout or not") {
  for (const FeatureSettings& features : std::initializer_list<FeatureSettings>{
           {}, {.cross_all = true}, {.bucket = {"f2"}}, {.interactions = true}}) {
    Random random = Random::seeded(4);
    LineDecoder decoder;
    Encoder quick(features);
    Encoder plain(features);
    int known = 0;
    for (int i = 0; i < 2000; ++i) {
      std::string line = line_with_omissions(random);
      Event event;
      REQUIRE(!decoder.decode(Line::of(Padded::of(line)), event));
      const bool knows = quick.knows(event.terms, event.layout);
      known += knows ? 1 : 0;
      REQUIRE((knows || !quick.resolve(event.terms, event.layout)));
      const Features got = knows ? quick.hash_known(event.terms) : quick.hash();
      REQUIRE(!plain.resolve(event.terms));
      const Features expected = plain.hash();
      REQUIRE(std::ranges::equal(got.hashes, expected.hashes));
      REQUIRE(std::ranges::equal(got.fields, expected.fields));
      const auto named = [](const Single& s) { return std::tie(s.field->name, s.value, s.key); };
      REQUIRE(std::ranges::equal(quick.singles(), plain.singles(), {}, named, named));
    }
    CHECK((known > 1800) == (!features.crossed() && features.bucket.empty()));
  }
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
    if (!with_layouts) event.layout = Layout::unknown;
    layouts += event.layout == Layout::unknown ? 0 : 1;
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
