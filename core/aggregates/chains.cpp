#include "core/aggregates/chains.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/aggregates/gibbs.hpp"
#include "core/aggregates/parallel_for.hpp"
#include "core/base/logistic.hpp"

namespace clickodds {
namespace {

constexpr int metropolis_steps_per_sweep = 2;

/// Chains whose fields and labels are drawn independently, each from its own margin.
std::vector<ChainBlock> independent_chains(const FitProblem& problem, std::size_t count,
                                           std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<ChainBlock> blocks;
  while (blocks.size() * ChainBlock::size < count) {
    ChainBlock& block = blocks.emplace_back(ChainBlock{std::mt19937_64(random()), {}});
    block.x.resize(problem.fields());
    std::bernoulli_distribution label(problem.rate());
    std::ranges::generate(block.y, [&] { return label(random); });
  }
  for (std::size_t field = 0; field < problem.fields(); ++field) {
    std::vector<float> counts;
    for (const TargetCell& cell : problem.tables[field].cells) counts.push_back(cell.likely_count);
    std::discrete_distribution<ValueIndex> value(counts.begin(), counts.end());
    for (ChainBlock& block : blocks) {
      std::ranges::generate(block.x[field], [&] { return value(random); });
    }
  }
  return blocks;
}

}  // namespace

Chains::Chains(const FitProblem& problem, std::size_t count, std::uint64_t seed)
    : problem_(&problem),
      bias_(static_cast<float>(logit(problem.rate()))),
      metropolis_(problem.fields()),
      blocks_(independent_chains(problem, count, seed)),
      visits_(blocks_.size()) {
  for (std::size_t field = 0; field < problem.fields(); ++field) {
    const Conditional& conditional = conditionals_.emplace_back(problem, field);
    if (conditional.values() > max_gibbs_values) metropolis_[field].emplace(problem, conditional);
  }
  for (const TargetTable& table : problem.tables) theta_.emplace_back(table.cells.size() + 1);
  for (Visits& visits : visits_) visits.slots.resize(problem.tables.size());
}

void Chains::set(std::size_t table, std::span<const float> mu, std::span<const float> theta) {
  const TargetTable& targets = problem_->tables[table];
  std::ranges::copy(theta, theta_[table].begin());
  conditionals_[targets.fields.first].set(targets, mu, theta);
  if (!targets.fields.is_single()) conditionals_[targets.fields.second].set(targets, mu, theta);
}

void Chains::sweep(std::size_t threads) {
  parallel_for(blocks_.size(), threads, [this](std::size_t i) {
    for (const Conditional& conditional : conditionals_) {
      if (const auto& step = metropolis_[conditional.field()]) {
        for (int n = 0; n < metropolis_steps_per_sweep; ++n) (*step)(conditional, blocks_[i]);
      } else {
        gibbs_step(conditional, blocks_[i]);
      }
    }
    score(blocks_[i], visits_[i]);
  });
  redraw_labels();
}

void Chains::score(const ChainBlock& block, Visits& visits) const {
  ChainBlock::Column<float> z{};
  z.fill(bias_);
  for (std::size_t t = 0; t < problem_->tables.size(); ++t) {
    const TargetTable& table = problem_->tables[t];
    const auto& a = block.x[table.fields.first];
    const auto& b = block.x[table.fields.second];
    auto& slots = visits.slots[t];
    if (table.fields.is_single()) {
      std::ranges::copy(a, slots.begin());
    } else {
      for (std::size_t m = 0; m < ChainBlock::size; ++m) slots[m] = table.slot(a[m], b[m]);
    }
    for (std::size_t m = 0; m < ChainBlock::size; ++m) z[m] += theta_[t][slots[m]];
  }
  std::ranges::transform(z, visits.odds.begin(),
                         [](float logit) { return std::exp(std::min(logit, 50.0F)); });
}

/// The k for which p = k odds / (1 + k odds) has the tables' mean, by Newton's method on ln k.
float Chains::odds_factor() const {
  float k = 1;
  for (int step = 0; step < 3; ++step) {
    double shortfall = problem_->rate() * static_cast<double>(size());
    double slope = 1e-9;
    for (const Visits& visits : visits_) {
      for (const float odds : visits.odds) {
        const auto p = static_cast<double>(k * odds / (1 + k * odds));
        shortfall -= p;
        slope += p * (1 - p);
      }
    }
    k *= static_cast<float>(std::exp(std::clamp(shortfall / slope, -1.0, 1.0)));
  }
  return k;
}

/// Where the fields tell much about the label, chains rarely change theirs, so their click rate
/// would follow θ only after many sweeps. Momentum turns that lag into growing swings, above all
/// when few pairs are given. Solving for b holds the rate still, and leaves nothing to lag.
void Chains::redraw_labels() {
  const float k = odds_factor();
  bias_ += std::log(k);
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    for (std::size_t m = 0; m < ChainBlock::size; ++m) {
      const float odds = k * visits_[i].odds[m];
      visits_[i].p[m] = odds / (1 + odds);
      blocks_[i].y[m] = blocks_[i].uniform() < visits_[i].p[m] ? 1 : 0;
    }
  }
}

void Chains::tally(std::size_t table, std::vector<CellCounts>& expected) const {
  const double rows_per_chain = problem_->total.count / static_cast<double>(size());
  expected.assign(theta_[table].size(), {});
  for (const Visits& visits : visits_) {
    for (std::size_t m = 0; m < ChainBlock::size; ++m) {
      const CellCounts visit{1, static_cast<double>(visits.p[m])};
      expected[visits.slots[table][m]] += visit * rows_per_chain;
    }
  }
}

void Chains::add_scores(std::size_t table, std::span<const float> theta,
                        std::span<double> scores) const {
  auto score = scores.begin();
  for (const Visits& visits : visits_) {
    for (const std::uint32_t slot : visits.slots[table]) {
      *score++ += slot < theta.size() ? static_cast<double>(theta[slot]) : 0;
    }
  }
}

}  // namespace clickodds
