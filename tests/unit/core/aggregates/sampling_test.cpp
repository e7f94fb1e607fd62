#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <numeric>

#include "core/aggregates/gibbs.hpp"
#include "core/aggregates/metropolis.hpp"
#include "tests/unit/core/aggregates/small_world.hpp"

namespace clickodds {
namespace {

/// The conditional of field 0 under random parameters, and chains in random states.
struct RandomField {
  explicit RandomField(const CountTables& tables) : problem(tables, 0), conditional(problem, 0) {
    Random random = Random::seeded(7);
    const auto draw = [&] { return static_cast<float>(0.5 * random.normal()); };
    for (const TargetTable& table : problem.tables) {
      if (table.fields.first != 0) continue;
      std::vector<float> mu(table.cells.size());
      std::vector<float> theta(table.cells.size());
      std::ranges::generate(mu, draw);
      std::ranges::generate(theta, draw);
      conditional.set(table, mu, theta);
    }
    for (const std::size_t size : problem.sizes) {
      std::ranges::generate(chains.x.emplace_back(), [&] { return random.next() % size; });
    }
    std::ranges::generate(chains.y, [&] { return random.next() % 2; });
  }

  /// The plain path: the chance of each value for chain m, straight from the definition.
  [[nodiscard]] std::vector<double> chances(std::size_t m) const {
    std::vector<double> chances(conditional.values());
    for (std::size_t a = 0; a < chances.size(); ++a) {
      double w = conditional.own_row(chains.y[m])[a];
      for (const Conditional::Link& link : conditional.links()) {
        w += conditional.row(link, chains.x[link.other_field][m], chains.y[m])[a];
      }
      chances[a] = std::exp(w);
    }
    const double sum = std::accumulate(chances.begin(), chances.end(), 0.0);
    for (double& chance : chances) chance /= sum;
    return chances;
  }

  FitProblem problem;
  Conditional conditional;
  ChainBlock chains;
};

TEST_CASE("every instruction set draws the value that plain arithmetic does") {
  for (const std::size_t values : {1, 2, 15, 16, 17, 64}) {
    const RandomField field(SmallWorld({values, 3, 4}).count(100));
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      INFO(values, " values with ", std::string(hwy::TargetName(target)));
      ChainBlock drawn = field.chains;
      hwy::SetSupportedTargetsForTest(target);
      gibbs_step(field.conditional, drawn);
      hwy::SetSupportedTargetsForTest(0);

      ChainBlock replay = field.chains;
      std::size_t wrong = 0;
      for (std::size_t m = 0; m < ChainBlock::size; ++m) {
        const std::vector<double> chances = field.chances(m);
        const ValueIndex value = drawn.x[0][m];
        const double below = std::accumulate(chances.begin(), chances.begin() + value, 0.0);
        const double u = replay.uniform();
        if (u < below - 1e-5 || u > below + chances.at(value) + 1e-5) ++wrong;
      }
      CHECK(wrong == 0);
    }
  }
}

TEST_CASE(
    "Metropolis steps move the chains and keep the exact conditional, unseen pairs included") {
  CountTables tables = SmallWorld({70, 2, 2}).count(3000, {.folds = 1});
  for (CountTable& table : tables.tables) {
    if (table.fields.is_single()) continue;
    std::erase_if(table.folds[0], [](const TableCell& cell) { return cell.a % 10 == 5; });
  }
  RandomField field(tables);
  field.chains.x[1].fill(1);
  field.chains.x[2].fill(0);
  field.chains.y.fill(1);
  const MetropolisStep step(field.problem, field.conditional);

  const std::vector<double> chances = field.chances(0);
  std::discrete_distribution<ValueIndex> exact(chances.begin(), chances.end());
  std::vector<double> visits(chances.size());
  constexpr int rounds = 40;
  std::size_t moved = 0;
  for (int round = 0; round < rounds; ++round) {
    std::ranges::generate(field.chains.x[0], [&] { return exact(field.chains.random); });
    const auto start = field.chains.x[0];
    for (int n = 0; n < 10; ++n) step(field.conditional, field.chains);
    for (std::size_t m = 0; m < ChainBlock::size; ++m) {
      ++visits[field.chains.x[0][m]];
      moved += field.chains.x[0][m] != start[m] ? 1 : 0;
    }
  }

  constexpr double draws = rounds * ChainBlock::size;
  double chi_square = 0;
  for (std::size_t a = 0; a < chances.size(); ++a) {
    chi_square += std::pow(visits[a] - draws * chances[a], 2) / (draws * chances[a]);
  }
  CHECK(chi_square < 69 + 5 * std::sqrt(2 * 69.0));
  CHECK(static_cast<double>(moved) > draws / 2);
}

}  // namespace
}  // namespace clickodds
