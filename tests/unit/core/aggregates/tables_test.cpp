#include "core/aggregates/tables.hpp"

#include <doctest/doctest.h>

#include "core/aggregates/consistency.hpp"
#include "core/aggregates/noise.hpp"
#include "core/aggregates/problem.hpp"
#include "core/aggregates/row_counter.hpp"
#include "core/base/failure.hpp"
#include "tests/unit/core/aggregates/small_world.hpp"

namespace clickodds {
namespace {

CountTable& table_named(CountTables& tables, std::string_view name) {
  const auto found = std::ranges::find(tables.tables, name,
                                       [&](const CountTable& t) { return tables.name(t.fields); });
  REQUIRE(found != tables.tables.end());
  return *found;
}

CellCounts cell_of(CountTables& tables, std::string_view name, std::string_view a,
                   std::string_view b = {}) {
  const CountTable& table = table_named(tables, name);
  const auto [first, second] = table.fields;
  for (const TableCell& cell : table.folds[0]) {
    const bool has_b = first == second || tables.fields[second].values[cell.b] == b;
    if (tables.fields[first].values[cell.a] == a && has_b) return cell.counts;
  }
  return {};
}

void count_row(RowCounter& counter, const std::vector<FieldValue>& row, bool clicked,
               double weight = 1) {
  counter.add(row, clicked, weight);
}

TEST_CASE("rows are counted by weight, and a field that they lack under the empty value") {
  RowCounter counter({.folds = 1});
  count_row(counter, {{"site", "a"}}, true, 2);
  count_row(counter, {{"size", "s"}, {"site", "a"}}, false, 10);
  count_row(counter, {{"size", "s"}}, true);
  CountTables tables = std::move(counter).finish();

  CHECK(cell_of(tables, "site", "a") == CellCounts{12, 2});
  CHECK(cell_of(tables, "size", "") == CellCounts{2, 2});
  CHECK(cell_of(tables, "site:size", "a", "") == CellCounts{2, 2});
  CHECK(cell_of(tables, "site:size", "a", "s") == CellCounts{10, 0});
  CHECK(cell_of(tables, "site:size", "", "s") == CellCounts{1, 1});
  CHECK(check_consistency(tables, 0).empty());
}

TEST_CASE("only the chosen pairs are counted, and a misspelt one is an error") {
  const SmallWorld world({2, 2, 2});
  CountTables tables = world.count(100, {.pairs = {{"f2", "f0"}}});
  CHECK(tables.tables.size() == 4);
  CHECK(table_named(tables, "f0:f2").folds.size() == 2);
  CHECK_THROWS_WITH((void)world.count(100, {.pairs = {{"f0", "g"}}}),
                    doctest::Contains("no row has the field g"));
}

TEST_CASE("counting names a field that has two values, or that exhausts the memory") {
  RowCounter counter({.memory_limit = 10'000});
  CHECK_THROWS_WITH(count_row(counter, {{"tags", "a"}, {"tags", "b"}}, true),
                    doctest::Contains("--ignore tags"));
  const auto count_ids = [&] {
    for (int id = 0; id < 1000; ++id) count_row(counter, {{"user", std::to_string(id)}}, false);
  };
  CHECK_THROWS_WITH(count_ids(), doctest::Contains("largest fields are user"));
}

TEST_CASE("merging rare values keeps every sum and leaves absence alone") {
  RowCounter counter({.folds = 1});
  count_row(counter, {{"site", "x"}, {"size", "s"}}, true, 2);
  count_row(counter, {{"site", "big"}, {"size", "s"}}, false, 50);
  count_row(counter, {{"site", "mid"}, {"size", "s"}}, false, 5);
  count_row(counter, {{"site", "y"}, {"size", "s"}}, false, 1);
  count_row(counter, {{"size", "s"}}, false, 1);
  CountTables tables = std::move(counter).finish();

  merge_rare_values(tables, {.min_count = 5});
  CHECK(tables.fields[0].values == std::vector<std::string>{"big", "mid", "", "(rare)"});
  CHECK(cell_of(tables, "site:size", "(rare)", "s") == CellCounts{3, 2});

  merge_rare_values(tables, {.max_values = 1});
  CHECK(tables.fields[0].values == std::vector<std::string>{"big", "", "(rare)"});
  CHECK(cell_of(tables, "site", "(rare)") == CellCounts{8, 2});
  CHECK(check_consistency(tables, 0).empty());
}

TEST_CASE("noise has the stated spread and covers the cells that no row fell in") {
  RowCounter counter({});
  for (int i = 0; i < 50; ++i) {
    count_row(counter, {{"a", std::to_string(i)}, {"b", std::to_string(i)}}, i % 2 == 0);
  }
  CountTables tables = std::move(counter).finish();
  std::mt19937_64 random(1);
  CHECK_THROWS_AS(add_noise(tables, 17, random, 1000), Failure);
  add_noise(tables, 17, random, 1 << 20);

  for (const std::vector<TableCell>& cells : table_named(tables, "a:b").folds) {
    REQUIRE(cells.size() == 2500);
    double squares = 0;
    for (const auto& [a, b, counts] : cells) {
      squares += counts.count * counts.count + counts.positives * counts.positives;
    }
    // The standard error of a deviation from n draws is sigma / sqrt(2n).
    CHECK(std::abs(std::sqrt(squares / 5000) - 17) < 5 * 17 / std::sqrt(2 * 5000.0));
  }
}

TEST_CASE("tables that disagree are named") {
  CountTables tables = SmallWorld({3, 4, 5}).count(5000);
  std::vector<TableCell>& cells = table_named(tables, "f1:f2").folds[0];

  SUBCASE("a suppressed cell is a warning") {
    cells.erase(std::ranges::min_element(cells, {}, [](auto& cell) { return cell.counts.count; }));
    const std::vector<std::string> warnings = check_consistency(tables, 0);
    REQUIRE(!warnings.empty());
    CHECK(warnings.front().find("f1:f2") != std::string::npos);
  }
  SUBCASE("a part that was read twice is an error, with or without noise") {
    for (TableCell& cell : cells) cell.counts += cell.counts;
    CHECK_THROWS_WITH(check_consistency(tables, 0), doctest::Contains("and f1:f2 disagree"));
    CHECK_THROWS_WITH(check_consistency(tables, 5), doctest::Contains("and f1:f2 disagree"));
  }
  SUBCASE("noise is accepted only when it is declared") {
    std::mt19937_64 random(1);
    add_noise(tables, 17, random, 1 << 20);
    CHECK(check_consistency(tables, 17).empty());
    CHECK_THROWS_WITH(check_consistency(tables, 0), doctest::Contains("--noise-sigma"));
  }
}

TEST_CASE("tables that share no field must still agree on the total") {
  TableBuilder builder;
  builder.add({"site", "a"}, {}, "", {100, 10});
  builder.add({"size", "s"}, {}, "", {200, 10});
  CHECK_THROWS_WITH(check_consistency(std::move(builder).finish(), 0),
                    doctest::Contains("tables site and size disagree"));
}

TEST_CASE("noisy tables are made to agree before the fit") {
  CountTables tables = SmallWorld({3, 4, 5}).count(5000);
  std::mt19937_64 random(1);
  add_noise(tables, 17, random, 1 << 20);
  const FitProblem problem(tables, 17);
  CHECK(problem.sigma == doctest::Approx(17 * std::sqrt(2.0)));
  for (const TargetTable& table : problem.tables) {
    std::vector<double> rows(problem.sizes[table.fields.first]);
    for (const TargetCell& cell : table.cells) rows[cell.a] += cell.count;
    for (const TargetCell& single : problem.tables[table.fields.first].cells) {
      CHECK(rows[single.a] == doctest::Approx(single.count));
    }
  }
}

}  // namespace
}  // namespace clickodds
