#include <doctest/doctest.h>
#include <fmt/format.h>

#include "core/base/failure.hpp"
#include "proto/datasets/csv.hpp"
#include "proto/datasets/open_log.hpp"
#include "proto/events/line_buffer.hpp"

namespace clickodds {
namespace {

struct LogReading {
  std::string rows;  ///< Each as `label field=value ...;`, or as `line! cause;`.
  std::string remarks;

  bool operator==(const LogReading&) const = default;
};

LogReading read_in_pieces(std::string_view bytes, Schema schema, std::size_t piece) {
  const auto read = [&](std::span<char> buffer) {
    const std::size_t count = bytes.copy(buffer.data(), std::min(piece, buffer.size()));
    bytes.remove_prefix(count);
    return count;
  };
  LogReading reading;
  const auto rows = open_log(read, schema, [&](auto& remark) { reading.remarks += remark; });
  for (Event event; rows->next(); reading.rows += ';') {
    if (const Verdict verdict = rows->decode(event, false)) {
      reading.rows += fmt::format("{}! {}", rows->row().line, verdict->message);
      continue;
    }
    reading.rows += event.labelled() ? fmt::to_string(static_cast<int>(event.kind)) : "?";
    if (event.weight != 1) reading.rows += fmt::format("*{}", event.weight);
    for (const Term& term : event.terms) {
      if (term.x != 0) reading.rows += fmt::format(" {}={}", term.field, term.value);
      if (term.x != 0 && term.x != 1) reading.rows += fmt::format(":{}", term.x);
    }
  }
  return reading;
}

/// Also checks that it makes no difference how the bytes arrive.
LogReading read_journal(std::string_view bytes, const LogOptions& options = {},
                        const FeatureSettings& settings = {}) {
  const Schema schema(options, ExpectedFields::of(settings));
  const LogReading whole = read_in_pieces(bytes, schema, bytes.size());
  CHECK(read_in_pieces(bytes, schema, bytes.size() < 1000 ? 1 : 4099) == whole);
  return whole;
}

std::string log_rows(std::string_view bytes, const LogOptions& options = {},
                     const FeatureSettings& settings = {}) {
  return read_journal(bytes, options, settings).rows;
}

bool mentions(const std::string& text, std::string_view part) {
  return text.find(part) != text.npos;
}

TEST_CASE("a table reads the same however it was saved") {
  for (const std::string_view saved : {
           "label,city,price\n1,Köln,1.5\n0,Rome,2\n",
           "label,city,price\r\n1,Köln,1.5\r\n0,Rome,2",
           "label,city,price\r1,Köln,1.5\r0,Rome,2\r",
           "label,city,price\r\r\n1,Köln,1.5\r\r\n0,Rome,2\r\r\n",
           "\xEF\xBB\xBFlabel,city,price\n1,Köln,1.5\n0,Rome,2\n",
           "label,city,price\n1,K\xF6ln,1.5\n0,Rome,2\n",
           "label\tcity\tprice\n1\tKöln\t1.5\n0\tRome\t2\n",
           "label|city|price\n1|Köln|1.5\n0|Rome|2\n",
           "sep=;\nlabel;city;price\n1,0;Köln;1,5\n0,0;Rome;2\n",
           "label,city,price\n1,Köln,\"1,5\"\n0,Rome,2\n",
           "\"label\", \"city\", \"price\"\n\"1\", \"Köln\" , 1.5\n0, Rome , 2\n",
           "Report,,\nMade by,me,\n\nLabel ,city,price\nYes,Köln,1.5\n,,\n\nno,Rome,2\n,,\n",
           ",label,city,price,\n0,True,Köln,1.5,\n1,False,Rome,2\n",
           "click,city,price\n1.0,Köln,1.5\nclick,city,price\n-1,Rome,2\n",
       }) {
    CAPTURE(saved);
    CHECK(log_rows(saved) == "1 city=Köln price=1.5;0 city=Rome price=2;");
  }
}

TEST_CASE("UTF-16 is found with or without its mark, and damage costs only its own row") {
  const auto bytes_of = [](std::u16string_view text, bool big_endian) {
    std::string bytes;
    for (const char16_t unit : text) {
      bytes += {static_cast<char>(big_endian ? unit >> 8 : unit),
                static_cast<char>(big_endian ? unit : unit >> 8)};
    }
    return bytes;
  };
  for (const bool big_endian : {false, true}) {
    CHECK(log_rows(bytes_of(u"\uFEFFlabel,a\r\n1,😀\r\n", big_endian)) == "1 a=😀;");
    CHECK(log_rows(bytes_of(u"1 |a 東京\n", big_endian)) == "1 a=東京;");
    const std::string rows = log_rows(bytes_of(u"label,a\n1,\xD800x\n0,b\n", big_endian));
    CHECK(rows == "2! the text is not valid UTF-8;0 a=b;");
  }
  CHECK(log_rows("label,a\n1,\xE4\xE0\n", {.encoding = "windows-1251"}) == "1 a=да;");
}

TEST_CASE("quoted cells hold delimiters, quotes and line breaks") {
  CHECK(log_rows("label,a\n1,\"x,\"\"y\"\"\r\n\r\nz\"\n0,5\" disk\n2,\n")
            .starts_with("1 a=x,\"y\"\n\nz;0 a=5\" disk;6! the label"));
  CHECK(log_rows("label\ta\n1\t\"so\" what\n0\t\"open\n") == "1 a=\"so\" what;0 a=\"open;");
}

TEST_CASE("a stray quote does not swallow the rows below it") {
  CHECK(log_rows("label,a,b\n1,\"x,y\n0,p,q\n0,\"r\",s\n") ==
        "2! a quote is never closed;0 a=p b=q;0 a=r b=s;");
}

TEST_CASE("a row of the wrong width is rejected") {
  CHECK(log_rows("label,a\n1\n1,x,y\n0,z\n") ==
        "2! the row has 1 cells, but the table has 2 columns;"
        "3! the row has 3 cells, but the table has 2 columns;0 a=z;");
}

TEST_CASE("a line over the limit is rejected, and the next is read") {
  const std::string huge(3 * max_line_bytes, 'x');
  CHECK(mentions(log_rows("label,a\n1," + huge + "\n0,b\n"), "1048576 bytes;0 a=b;"));
  CHECK(mentions(log_rows("1 |a " + huge + "\n0 |a b\n1 |a " + huge), "bytes;0 a=b;3! the line"));
}

TEST_CASE("marks in numbers are read by the file's evidence, or refused") {
  const FeatureSettings n{.numeric = {"n"}};
  CHECK(log_rows("label;n\n1;1.234\n0;1.234,5\n1;1 234,5\n", {}, n) ==
        "1 n=1234;0 n=1234.5;1 n=1234.5;");
  CHECK(log_rows("label;n\n1;1.234\n0;1.5\n", {}, n) == "1 n=1.234;0 n=1.5;");
  CHECK(log_rows("label,n\n1,\"1,234\"\n0,0.5\n1,NA\n", {}, n) == "1 n=1234;0 n=0.5;1;");
  CHECK(mentions(log_rows("label\tn\n1\t1,234\n", {}, n), "thousands or decimals"));
  CHECK(log_rows("label\tn\n1\t1,234\n", {.decimal = DecimalMark::comma}, n) == "1 n=1.234;");
  CHECK(log_rows("label;ip;n\n1;10.100.200.250;0,5\n") == "1 ip=10.100.200.250 n=0.5;");
}

TEST_CASE("named labels allow one other value, unless more are listed") {
  const std::string log = "39, >50K\n40, <=50K\n41, >50k.\n42, ?\n";
  LogOptions options{.label = "2", .positive = {">50K"}, .no_header = true};
  CHECK(log_rows(log, options).starts_with("1 1=39;0 1=40;1 1=41;4! the label ? is neither"));
  options.negative = {"<=50K", "?"};
  CHECK(log_rows(log, options) == "1 1=39;0 1=40;1 1=41;0 1=42;");
}

TEST_CASE("columns take the spelling of the model's fields") {
  CHECK(log_rows("CLICK,PRICE\n1,2\n", {}, {.bucket = {"price"}}) == "1 price=2;");
  CHECK(log_rows("label,a,A\n1,x,y\n") == "1 a=x A=y;");
  CHECK(mentions(read_journal("label,a\n1,2\n", {}, {.ignore = {"b"}}).remarks,
                 "no column is named b"));
}

TEST_CASE("a weight column weighs events, and says so, unless it is declared a feature") {
  const LogReading reading = read_journal("label,id,weight\n1,e1,70\n");
  CHECK(reading.rows == "1*70;");
  CHECK(mentions(reading.remarks, "If it is a feature"));
  CHECK(log_rows("label,weight\n1,70\n", {}, {.bucket = {"weight"}}) == "1 weight=70;");
}

TEST_CASE("each format is detected") {
  CHECK(log_rows(R"({"label":1,"features":{"a":"x"},"other":2})") == "1 a=x;");
  CHECK(log_rows(R"({"label":"yes","features":{"a":"x"},"other":2})") == "1 a=x;");
  CHECK(log_rows(R"({"a":["x","y"],"Won":true})", {.label = "won"}) == "1 a=x a=y;");
  CHECK(log_rows(R"({"click":0,"a":"x"})") == "0 a=x;");
  CHECK(log_rows("oops\n1 2 |a x:3\n").ends_with(";1*2 a=x:3;"));
  CHECK(log_rows("# made by\n+1 qid:4 3:0.5 7:1 # why\n-1\n") == "1 =3:0.5 =7;0;");
  CHECK(log_rows("label,a,a,b\n1,x,y,\"{\"\"z\"\":2}\"\n0,[x,,[]\n") == "1 a=x a=y b=z:2;0 a=[x;");
  const std::string criteo = "\t5" + std::string(38, '\t') + "ab\n";
  CHECK(log_rows("1" + criteo, {.format = LogFormat::criteo}) == "1 I1=5 C26=ab;");
  CHECK(log_rows(criteo.substr(1), {.format = LogFormat::criteo, .labels_unused = true}) ==
        "? I1=5 C26=ab;");
}

TEST_CASE("what is not a log is refused with the cause") {
  const auto refusal = [](std::string_view bytes) -> std::string {
    try {
      return log_rows(bytes);
    } catch (const Failure& failure) {
      return failure.what();
    }
  };
  CHECK(mentions(refusal("a,b\n1,2\n"), "the columns are a, b. Name the label with --label"));
  CHECK(mentions(refusal("label,Label\n1,1\n"), "two columns are named"));
  CHECK(mentions(refusal("[{\"label\":1}]"), "one JSON document"));
  CHECK(mentions(refusal("PK\3\4...."), "Excel"));
}

TEST_CASE("text for a spreadsheet is never a formula") {
  std::string row;
  for (const char* text : {"=1+1", "@x", "-2", "-2+3", "+49", "'a", "a,\"b\"", " =1", "007"}) {
    append_csv_text(row += '|', text);
  }
  CHECK(row == R"(|'=1+1|'@x|-2|'-2+3|'+49|''a|"a,""b"""|"' =1"|007)");
}

}  // namespace
}  // namespace clickodds
