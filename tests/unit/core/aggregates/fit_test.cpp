#include "core/aggregates/fit.hpp"

#include <doctest/doctest.h>

#include "core/aggregates/fitted_model.hpp"
#include "core/aggregates/noise.hpp"
#include "core/features/encoder.hpp"
#include "tests/unit/core/aggregates/exact_solution.hpp"
#include "tests/unit/core/aggregates/small_world.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

FitOptions quick_fit() {
  return {.l2_single = 1, .l2_pair = 10, .chains = 1024, .iterations = 100};
}

double fitted_p(const Model& model, const std::vector<Term>& terms) {
  Encoder encoder(model.features());
  REQUIRE(!encoder.resolve(terms));
  return sigmoid(logit_of(model, encoder.hash()));
}

TEST_CASE("with one to four fields the fit is within 0.0005 of the exact solution") {
  const std::vector<std::vector<std::size_t>> shapes{{6}, {4, 5}, {3, 4, 5}, {3, 2, 4, 3}};
  for (const auto& sizes : shapes) {
    CAPTURE(sizes.size());
    const SmallWorld world(sizes);
    const TableFit fit = fit_tables(world.count(5000), {.l2_single = 1, .l2_pair = 30});
    const ExactSolution exact(world, fit.problem, fit.options.penalties);
    REQUIRE(exact.converged());
    CHECK(std::abs(world.nllh(fit) - world.nllh(exact)) < 0.0005);
  }
}

TEST_CASE("a fit comes close to the true odds") {
  FitOptions options = quick_fit();
  SUBCASE("with a field too large for exact draws") {
    const SmallWorld world({80, 3});
    CHECK(world.nllh(fit_tables(world.count(50'000), options)) > world.best_nllh() - 0.01);
  }
  const SmallWorld world({3, 4, 5});
  CountTables tables = world.count(20'000);
  SUBCASE("from pairs alone") {
    std::erase_if(tables.tables, [](const CountTable& table) { return table.fields.is_single(); });
    CHECK(world.nllh(fit_tables(tables, options)) > world.best_nllh() - 0.005);
  }
  SUBCASE("from noisy tables") {
    std::mt19937_64 random(1);
    add_noise(tables, options.noise_sigma = 17, random, 1 << 20);
    CHECK(world.nllh(fit_tables(tables, options)) > world.best_nllh() - 0.02);
  }
}

TEST_CASE("with a pair missing the fit is the exact solution for the rest") {
  const SmallWorld world({3, 4, 5});
  const CountTables tables = world.count(5000, {.pairs = {{"f0", "f1"}, {"f1", "f2"}}});
  const TableFit fit = fit_tables(tables, {.l2_single = 1, .l2_pair = 30});
  const ExactSolution exact(world, fit.problem, fit.options.penalties);
  CHECK(std::abs(world.nllh(fit) - world.nllh(exact)) < 0.0005);
}

TEST_CASE("many telling fields without any pair give naive Bayes, and no growing swings") {
  // Each field is "on" for 3 in 4 of the clicks and 1 in 4 of the rest, which triples the odds.
  constexpr std::size_t fields = 12;
  TableBuilder builder;
  for (std::size_t i = 0; i < fields; ++i) {
    const std::string field = std::to_string(i);
    builder.add({field, "off"}, {}, "", {70'000, 2'500});
    builder.add({field, "on"}, {}, "", {30'000, 7'500});
  }
  const TableFit fit = fit_tables(std::move(builder).finish(), {});
  std::vector<std::size_t> x(fields, 0);
  std::fill_n(x.begin(), fields / 2 + 1, 1);
  CHECK(std::abs(SmallWorld::predict(fit, x) - 0.5) < 0.05);  // Odds of 1/9, tripled twice.
}

TEST_CASE("a fit depends on its seed and not on its threads") {
  const SmallWorld world({70, 3, 2});
  const CountTables tables = world.count(2000);
  FitOptions options = quick_fit();
  options.iterations = 20;
  const double alone = world.nllh(fit_tables(tables, options));
  options.threads = 3;
  CHECK(world.nllh(fit_tables(tables, options)) == alone);
  options.seed = 1;
  CHECK(world.nllh(fit_tables(tables, options)) != alone);
}

TEST_CASE("the folds choose a light pair penalty where pairs matter, and a heavy one where not") {
  const auto chosen = [](double pair_effect, std::size_t folds) {
    const CountTables tables = SmallWorld({8, 8, 8}, pair_effect).count(10'000, {.folds = folds});
    return fit_tables(tables, {.l2_single = 1, .chains = 1024, .iterations = 80})
        .options.penalties.pair;
  };
  CHECK(chosen(0.5, 2) < 20);
  CHECK(chosen(0, 2) > 200);
  CHECK(chosen(0.5, 1) == Penalties{}.pair);
}

TEST_CASE("a fit that diverges fails") {
  FitOptions options = quick_fit();
  options.step = 10;
  CHECK_THROWS_WITH(fit_tables(SmallWorld({3, 4, 5}).count(5000), options),
                    doctest::Contains("diverged"));
}

TEST_CASE("labels that depend on nothing are not taken for divergence") {
  TableBuilder builder;
  for (const char* site : {"a", "b", "c"}) builder.add({"site", site}, {}, "", {1e9, 1e6});
  const TableFit fit = fit_tables(std::move(builder).finish(), quick_fit());
  CHECK(SmallWorld::predict(fit, {0}) == doctest::Approx(0.001).epsilon(1e-5));
}

TEST_CASE("tables too large for memory are refused with what to merge") {
  TableBuilder builder;
  for (int i = 0; i < 50'000; ++i) {
    const std::string id = std::to_string(i);
    builder.add({"user", id}, FieldValue{"url", id}, "", {2, 1});
  }
  CountTables tables = std::move(builder).finish();
  CHECK_THROWS_WITH(fit_tables(tables, {}), doctest::Contains("user (50000 values)"));
  CHECK_THROWS_WITH(fit_tables(tables, {}), doctest::Contains("--max-values"));
}

TEST_CASE("a fitted model scores absent, rare, unknown and bucketed values as the tables do") {
  TableBuilder builder;
  const auto add = [&](std::string_view site, std::string_view age, double clicks) {
    builder.add({"site", site}, FieldValue{"age", age}, "", {100'000, clicks});
  };
  add("news", "[4,6)", 10'000);
  add("news", "", 20'000);
  add("(rare)", "[4,6)", 40'000);
  add("(rare)", "", 5'000);
  add("", "[4,6)", 15'000);
  add("", "", 30'000);
  const CountTables tables = std::move(builder).finish();
  FitOptions options = quick_fit();
  options.iterations = 400;
  const Model model = make_fitted_model(tables.fields, fit_tables(tables, options)).model;

  const auto near = [](double p) { return doctest::Approx(p).epsilon(0.003); };
  CHECK(fitted_p(model, {{"site", "news"}, {"age", "5"}}) == near(0.1));
  CHECK(fitted_p(model, {{"site", "news"}}) == near(0.2));
  CHECK(fitted_p(model, {{"site", "never seen"}, {"age", "4.5"}}) == near(0.4));
  CHECK(fitted_p(model, {{"site", "never seen"}}) == near(0.05));
  CHECK(fitted_p(model, {{"age", "5"}}) == near(0.15));
  CHECK(fitted_p(model, {}) == near(0.3));
}

TEST_CASE("a value outside the vocabulary is the rare one, and a feature that is not crossed") {
  FeatureSettings settings{.vocabularies = {{"site", {{"news"}, "(rare)"}}}};
  SUBCASE("with the pair listed") {
    settings.crosses = {{"ad", "site"}};
  }
  SUBCASE("with all pairs") {
    settings.cross_all = true;
  }
  Encoder encoder(settings);
  const auto hashes = [&](std::string_view site) {
    REQUIRE(!encoder.resolve(std::vector<Term>{{"ad", "1"}, {"site", site}}));
    const Features features = encoder.hash();
    return std::vector(features.hashes.begin(), features.hashes.end());
  };
  std::vector expected = hashes("(rare)");
  REQUIRE(expected.size() == 3);
  expected.insert(expected.end() - 1, hash_of(single_key("site", "new")));
  CHECK(hashes("new") == expected);
}

}  // namespace
}  // namespace clickodds
