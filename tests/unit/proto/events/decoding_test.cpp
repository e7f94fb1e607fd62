#include <doctest/doctest.h>
#include <hwy/targets.h>

#include "core/base/random.hpp"
#include "proto/events/line_decoder.hpp"
#include "proto/events/query_string.hpp"
#include "proto/events/scan.hpp"
#include "tests/unit/decoded.hpp"

namespace clickodds {
namespace {

TEST_CASE("Vowpal Wabbit text is read as it was meant") {
  CHECK(decoded("1 2 tag|a x y:0.5 |b:2 z") == "1 w2 'tag a=x*1 a=y*0.5 b=z*2");
  CHECK(decoded("-1 'tag |a x x y:0") == "0 w1 'tag a=x*1 a=x*1");
  CHECK(decoded("1 |a:2 :1 x:3 :2 h://u |b :4 y") ==
        "1 w1 ' a=*2 a=x*6 a=[1]*4 a=h://u*2 b=*4 b=y*1");
  CHECK(decoded("1 |a x:1 |b:c") == "the scale in |b:c is not a number");
  CHECK(decoded("1|a x") == "1 w1 ' a=x*1");
  CHECK(decoded("1 | x:info") == "1 w1 ' x=info*1");
  CHECK(decoded("1 | t:12:30 z") == "1 w1 ' t=12:30*1 =z*1");
  CHECK(decoded("0\t|a\tx|b  y ") == "0 w1 ' a=x*1 b=y*1");
  CHECK(decoded("1 2 0.3 |a x") == "a base prediction (0.3) is not supported");
}

TEST_CASE("JSON values are named by their text") {
  CHECK(
      decoded(
          R"( {"x":[{}],"features":{"a":14,"b":"007","c":[true,null,""],"d":{"e":2}},"label":-1})") ==
      "0 w1 ' a=14*1 b=007*1 c=true*1 d=e*2");
  CHECK(
      decoded(
          R"({"label":true,"id":9,"features":{"\u00e3" : "\"" , "n":123456789012345678901234}})") ==
      "1 w1 '9 ã=\"*1 n=123456789012345678901234*1");
  CHECK(decoded(R"({"label":1,"label":0,"features":{}})") == "the key label appears twice");
  CHECK(decoded(R"({"label":1,"features":{},"x":tru})") == "invalid JSON: x has the value tru");
}

TEST_CASE("a query string gives a term for each pair") {
  std::string text;
  std::vector<Term> terms;
  REQUIRE(!decode_query_string("a=b+c&&a=%C3%a3%26&d=&e=f=g", text, terms));
  CHECK(terms_text(terms) == " a=b c*1 a=ã&*1 e=f=g*1");
  for (const char* wrong : {"a", "a=%", "a=%4", "a=%-4", "%C3=%A3"}) {
    CHECK(decode_query_string(wrong, text, terms));
  }
}

TEST_CASE("lines come out the same wherever their bytes are split") {
  const std::string_view bytes = "\xEF\xBB\xBFone\r\n\ntwo\nlast";
  for (std::size_t size = 1; size <= bytes.size(); ++size) {
    LineBuffer buffer;
    std::string seen;
    for (std::size_t at = 0; at < bytes.size(); at += size) {
      buffer.commit(bytes.copy(buffer.space().data(), size, at));
      while (const auto line = buffer.next()) seen.append(line->text) += ';';
    }
    CHECK(seen.append(buffer.last()->text) == "one;;two;last");
  }
}

TEST_CASE("every instruction set finds the same characters") {
  constexpr CharSet set{{'|', ':', ':'}, ' '};
  const auto in_set = [](signed char c) { return c == '|' || c == ':' || c < ' '; };
  std::vector<std::uint64_t> store;
  Random random = Random::seeded(1);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (std::size_t size = 0; size < 200; ++size) {
      INFO(size, " bytes with ", std::string(hwy::TargetName(target)));
      std::string bytes(size + Padded::padding, 'a');
      for (char& c : bytes) c = random.uniform() < 0.03 ? static_cast<char>(random.next()) : c;
      const Padded text{std::string_view(bytes).substr(0, size)};
      CHECK(has_any(text, set) == std::ranges::any_of(text.text, in_set));

      const Marks marks = find_marks(text, set, store);
      for (std::size_t at = 0; at <= size; ++at) {
        const std::string_view rest = text.text.substr(at);
        const std::size_t distance = std::ranges::find_if(rest, in_set) - rest.begin();
        REQUIRE((marks.distance(at) == distance && marks.distance(at, at / 2) == distance));
      }
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

}  // namespace
}  // namespace clickodds
