#include "core/features/speller.hpp"

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/features/encoder.hpp"

namespace clickodds {
namespace {

/// The names that a value of the field `f` gets, with | between them.
std::string names_for(std::string_view value, const FeatureSettings& settings = {}) {
  Encoder encoder(settings);
  const std::array terms = {Term::category("f", value)};
  REQUIRE(!encoder.resolve(terms));
  std::vector<std::string_view> names;
  for (const Single& single : encoder.singles()) names.push_back(single.value);
  return fmt::format("{}", fmt::join(names, "|"));
}

void check_spellings(const std::string& name, std::initializer_list<std::string> spellings) {
  for (const std::string& spelling : spellings) {
    CAPTURE(spelling);
    CHECK(names_for(spelling) == name);
    CHECK(names_for(spelling, {.spelling = {.exact = {"f"}}}) == spelling);
  }
}

TEST_CASE("each spelling of a value has the same name") {
  check_spellings("true", {"true", "True", "TRUE", "tRuE"});
  check_spellings("false", {"False", "FALSE"});
  check_spellings("0", {"0", "-0", "0.0", "-0.0", "0E-9", "0.000000000", ".0"});
  check_spellings("14", {"14.0", "14.", "14.000000000", "1.4e1", "1.4E+1", "+14.0"});
  check_spellings("1.5", {"1.5", "1.50", "15e-1", "0.15E1"});
  check_spellings("-0.5", {"-0.5", "-.5", "-5e-01"});
  check_spellings("0.00005", {"5e-05", "5.0E-5", "0.000050"});
  check_spellings("1000", {"1e3", "1E3", "1e+03"});
  check_spellings("1000000000000000000000", {"1e+21", "1e21", "1.0E21"});
  check_spellings("18446744073709551615", {"18446744073709551615.00"});
  check_spellings("2025-03-01", {"2025-03-01", "2025-03-01 00:00:00", "2025-03-01T00:00:00.000Z",
                                 "2025-03-01 00:00:00+00", "2025-03-01 00:00:00 UTC"});
  check_spellings("2025-03-01 14:30:00.5", {"2025-03-01T14:30:00.500+00:00"});
  check_spellings("M\u00e1laga", {"M\u00e1laga", "Ma\u0301laga"});
  check_spellings("a long name with \u00e9 in its middle",
                  {"a long name with e\u0301 in its middle"});
  check_spellings("\ud55c", {"\u1112\u1161\u11ab"});
  check_spellings("", {"\\N", "[]", "{}", "[None]", "{NULL}"});
}

TEST_CASE("a printed list is its items") {
  check_spellings("cars|new york",
                  {"['cars', 'new york']", "['cars'\n 'new york']", "[cars, new york]",
                   R"({cars,"new york"})", R"(["cars","new york"])", "[cars, NULL, 'new york']",
                   "[np.str_('cars'), np.str_('new york')]"});
  check_spellings(
      "1|20", {"[ 1 20]", "[1. 20.]", "[1.0, 20.0, nan]", "{1,20}", "[np.int64(1), np.int64(20)]"});
  check_spellings("true|false", {"[ True False]", "[true, false]"});
  check_spellings("new york", {"[new york]"});
  check_spellings("it's|a,b|\u00a0", {R"(["it's", 'a,b', '\xa0'])", "['it\\'s', 'a,b', '\u00a0']"});
  check_spellings("None|NULL", {"['None', 'NULL']"});
}

TEST_CASE("ids and words stay as they are") {
  for (const std::string value : {"007",
                                  "01.10",
                                  "+4930123",
                                  "12e45678",
                                  "0e123",
                                  "10e5",
                                  "1e400",
                                  "1.2.30",
                                  "300x250",
                                  "NA",
                                  "NaN",
                                  "null",
                                  "Trues",
                                  "-",
                                  ".",
                                  "1e",
                                  "123456789012345678901234567891",
                                  "0.10000000000000001",
                                  "2025-03-01 00:00:00+01:00",
                                  "[4,6)",
                                  "[[1], [2]]",
                                  "{'a': 1}",
                                  R"({"a":1})",
                                  "['a'b]",
                                  "['a]",
                                  "[a] [b]",
                                  "\\n",
                                  "\xCC",
                                  "\u041c\u043e\u0441\u043a\u0432\u0430"}) {
    check_spellings(value, {value});
  }
}

TEST_CASE("a model that goes by the text only drops a whole number's .0") {
  const FeatureSettings old{.spelling = {.by_value = false}};
  CHECK(names_for("14.0", old) == "14");
  for (const std::string value : {"True", "1.50", "\\N", "[a, b]", "a\u0301"})
    CHECK(names_for(value, old) == value);
}

TEST_CASE("a number keeps its value, and a name is its own name") {
  Random random = Random::seeded(1);
  for (int i = 0; i < 100'000; ++i) {
    constexpr std::string_view letters = "000159..--+eE";
    std::string text(1 + random.next() % 7, ' ');
    for (char& c : text) c = letters[random.next() % letters.size()];
    Speller speller;
    const std::string_view name = speller.name(text);
    CAPTURE(text);
    REQUIRE(parse_number(name) == parse_number(text));
    REQUIRE((speller.name(name) == name));
  }
}

TEST_CASE("rows of a known layout are hashed as any others") {
  for (const bool crossed : {false, true}) {
    Encoder quick({.cross_all = crossed});
    Encoder plain({.cross_all = crossed});
    for (const std::string_view value :
         {"a", "True", "1.50", "[x, y]", "b", "\\N", "c", "[", "d"}) {
      const std::array terms = {Term::category("f", value), Term::category("g", "2.0")};
      REQUIRE(!quick.resolve(terms, Layout{1}));
      const Features features = quick.hash();
      REQUIRE(!plain.resolve(terms));
      const Features expected = plain.hash();
      CHECK(std::ranges::equal(features.hashes, expected.hashes));
      CHECK(std::ranges::equal(features.fields, expected.fields));
      CHECK(
          std::ranges::equal(quick.singles(), plain.singles(), {}, &Single::value, &Single::value));
    }
  }
}

}  // namespace
}  // namespace clickodds
