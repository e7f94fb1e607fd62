#include <doctest/doctest.h>

#include "tests/unit/skimmed.hpp"

namespace clickodds {
namespace {

TEST_CASE("skimming finds the id, the time and the label wherever they stand") {
  for (const std::size_t length : {0, 1, 41, 42, 43, 63, 64, 1000, 5000}) {
    const std::string filler = fmt::format(R"("pad":"{}")", std::string(length, 'x'));
    for (
        const char* pattern : {
            R"({"id":"a","ts":1767225600,"features":{@}})",
            R"( { "features" : { @ , "id" : "inner" } , "ts" : "2026-01-01T00:00:00Z", "id" : 14.0 } )",
            R"({"id":"a","features":{@,"x":"}\"{\\"},"label":1,"ext":{"label":0}})",
            R"({"features":{@,"t":{"a":0.5},"u":["]","}"]},"\u0069d":"a\/b","ts":null,"label":null})",
            R"({"id":"a","upstream_r":4,"weight":2,"label_delay":1,"click":"b","features":{@}})",
            R"({"imp":[{"w":[1,2],@}],"id":"a","site":{"cat":["]"]}})",
            R"({"conversion":"a",@,"ts":1767225600000})",
            R"(tag7|a x |b y:2)",
        }) {
      std::string line = pattern;
      if (const std::size_t at = line.find('@'); at != line.npos) line.replace(at, 1, filler);
      CAPTURE(line);
      Skim skim;
      CHECK(!Skimmer("click").skim(Line::of(Padded::of(line)), skim));
      CHECK(skims_as_parsed(line, false));
      CHECK(skims_as_parsed(line, true));
    }
  }
}

TEST_CASE("skimming names outcomes, and says what is wrong with a line that it cannot use") {
  const auto skimmed = [](std::string line) {
    Skimmer skimmer("win");
    Skim skim;
    if (const Verdict rejection = skimmer.skim(Line::of(Padded::of(line)), skim))
      return rejection->message;
    if (skim.kind == Skim::Kind::labelled) return fmt::format("label {:d}", skim.label);
    return fmt::format("{} of {}", skim.outcome.empty() ? "impression" : skim.outcome, skim.id);
  };
  CHECK(skimmed(R"({"click":7})") == "click of 7");
  CHECK(skimmed(R"({"conversion":"a"})") == "conversion of a");
  CHECK(skimmed(R"({"outcome":"win","id":"a"})") == "win of a");
  CHECK(skimmed(R"({"id":"a","labels":{"click":0,"win":1},"features":{}})") == "label 1");
  CHECK(skimmed(R"({"id":"a","labels":{"click":1},"features":{}})") == "impression of a");
  CHECK(skimmed(R"({"outcome":"win"})") == "an outcome needs its impression's id");
  CHECK(skimmed(R"({"id":"a"})") == "the key features is missing");
  CHECK(skimmed(R"({"features":{}})").starts_with("the event has no label, and no id"));
  CHECK(skimmed(R"({"id":"a","ts":"noon","features":{}})").starts_with("ts must be"));
  CHECK(skimmed(R"({"id":"a","features":{"cut":"sh)").starts_with("the JSON is cut off"));
}

}  // namespace
}  // namespace clickodds
