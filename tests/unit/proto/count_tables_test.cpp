#include <doctest/doctest.h>

#include <map>

#include "proto/datasets/table_writer.hpp"
#include "tests/unit/table_texts.hpp"

namespace clickodds {
namespace {

/// Reads each text as a file, a byte at a time.
CountTables tables_from(const std::vector<std::string_view>& files) {
  return tables_in(files, 1);
}

std::string tables_as_text(const CountTables& tables) {
  std::string text;
  write_tables(tables, [&](std::string_view piece) { text += piece; });
  return text;
}

const std::string own_table_header = "field_a,value_a,field_b,value_b,count,positives\n";

TEST_CASE("the three layouts of count tables read alike") {
  const std::string expected = own_table_header + "0,7,,,10,2\n0,7,1,x,10.5,-1\n";
  CHECK(tables_as_text(tables_from({expected})) == expected);
  CHECK(tables_as_text(tables_from({"0,count,clicks\n7.0,10,2",
                                    "\xEF\xBB\xBF"
                                    "CLICKS\t1\t0\tCOUNT\r\n-1\tx\t7\t10.5\r\n\r\n"})) == expected);
  CHECK(tables_as_text(tables_from(
            {",feature_1_value,feature_1_id,count,nb_clicks,nb_sales\n0,7,0,10,2,1\n",
             "feature_1_value,feature_2_value,feature_1_id,feature_2_id,count,nb_clicks,nb_sales\n"
             "7,x,0,1,10.5,-1,0\n"})) == expected);
}

TEST_CASE("a cell adds up across rows and files, whichever field it names first") {
  const CountTables tables =
      tables_from({"site,size,count,clicks\na,s,1,0\nsite,size,count,clicks\na,s,2,1\n", "",
                   "size,site,count,clicks\ns,a,4,2\n"});
  CHECK(tables_as_text(tables) == own_table_header + "site,a,size,s,7,3\n");
}

TEST_CASE("any value comes back whole from a count table") {
  const std::vector<std::string> values{
      "a,b", "say \"hi\"", "two\n\nlines", " padded ", "=1+1", "São Paulo", "", "007"};
  TableBuilder builder;
  for (const std::string& value : values)
    builder.add({"a \"field\"", value}, {}, "", {0.1 + 0.2, 0});
  const CountTables tables = tables_from({tables_as_text(std::move(builder).finish())});
  CHECK(tables.fields.at(0).name == "a \"field\"");
  CHECK(tables.fields[0].values == values);
  CHECK(tables.tables.at(0).folds[0][0].counts.count == 0.1 + 0.2);
}

TEST_CASE("a flaw in a count table is refused with its line") {
  const std::map<std::string, std::string> flaws{
      {"label,site\n1,a\n", "the header has no column count"},
      {"count,clicks\n", "no column for a field"},
      {"a,a,count,clicks\n", "twice"},
      {"field_a,value_a,field_b,value_b,count,positives,sigma\n",
       "sigma is unknown to this version"},
      {"a,count,clicks\n\"x\ny\",1,0\nz,nan,0\n", "line 4: count must be a number"},
      {"a,count,clicks\nx,1\n", "line 2: the row has 2 cells"},
      {"a,count,clicks\n\"x,1,0\n", "never closed"},
      {"a,count,clicks\n\"x\"y\",1,0\n", "closing quote"},
      {"a,count,clicks\nö,1,0\n\xFF,1,0\n", "UTF-8"},
      {own_table_header + "a,x,a,y,1,0\n", "paired with itself"},
      {own_table_header + "a,x,,y,1,0\n", "has no field"}};
  for (const auto& flaw : flaws) {
    CHECK_THROWS_WITH(tables_from({flaw.first}), doctest::Contains(flaw.second.c_str()));
  }
}

}  // namespace
}  // namespace clickodds
