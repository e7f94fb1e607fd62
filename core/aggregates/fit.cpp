#include "core/aggregates/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "core/aggregates/conditional.hpp"
#include "core/aggregates/penalty_search.hpp"
#include "core/base/failure.hpp"

namespace clickodds {
namespace {

/// Beyond this many cells with parameters, a fit gets more chains and fewer iterations.
constexpr std::size_t small_problem_cells = 100'000;

constexpr std::size_t max_field_values = std::numeric_limits<ValueIndex>::max();

/// About the most that a fit would hold at once, if no field had over `value_cap` values.
struct FitSize {
  std::size_t cells = 0;  ///< With parameters. An upper bound, as folds share cells.
  std::size_t bytes = 0;
};

FitSize fit_size(const CountTables& tables, const FitOptions& options, std::size_t value_cap) {
  // Each pair of values has its weights for both labels in both directions, a slot, and a place in
  // the grid that adds the folds. One with parameters also has its counts, its optimizer state, two
  // proposals and the estimates of the fits being compared.
  constexpr std::size_t bytes_per_pair = 36;
  constexpr std::size_t bytes_per_listed_pair = 160;

  FitSize size;
  for (const CountTable& table : tables.tables) {
    const std::size_t rows = std::min(tables.rows(table.fields), value_cap);
    const std::size_t columns = std::min(tables.columns(table.fields), value_cap);
    std::size_t listed = 0;
    for (const std::vector<TableCell>& cells : table.folds) listed += cells.size();
    if (options.noise_sigma > 0 || listed > rows * columns) listed = rows * columns;
    const std::size_t padding = (rows + columns) * Conditional::lanes * 2 * sizeof(float);
    size.cells += listed;
    size.bytes += rows * columns * bytes_per_pair + listed * bytes_per_listed_pair + padding;
  }
  return size;
}

std::size_t count_pairs(const CountTables& tables) {
  return std::ranges::count_if(tables.tables,
                               [](const CountTable& table) { return !table.fields.is_single(); });
}

std::size_t default_chains(std::size_t cells) {
  return std::clamp<std::size_t>(cells / 16, 4096, 40960);
}

void require_memory(const CountTables& tables, const FitOptions& options) {
  const auto bytes = [&](std::size_t value_cap) {
    const FitSize size = fit_size(tables, options, value_cap);
    const std::size_t per_chain = 4 * tables.tables.size() + 6 * tables.fields.size() + 16;
    return size.bytes + options.chains.value_or(default_chains(size.cells)) * per_chain;
  };
  std::size_t largest = 0;
  for (const TableField& field : tables.fields) largest = std::max(largest, field.values.size());
  if (largest <= max_field_values && bytes(largest) <= options.memory_limit) return;

  std::size_t cap = std::min(largest, max_field_values);
  while (cap > 2 && bytes(cap) > options.memory_limit) cap = cap * 9 / 10;
  // The rare value and the absent one come on top of those kept.
  const std::string remedy =
      cap > 2
          ? fmt::format("Merge their rare values with --max-values {}, or leave out their pairs",
                        cap - 2)
          : "Use fewer --chains or fewer pairs";
  throw Failure(
      "the tables are too large: the fit needs about {} MB of memory, and the limits are "
      "{} MB and {} values a field. The largest fields are {}. {}",
      bytes(largest) >> 20, options.memory_limit >> 20, max_field_values, tables.largest_fields(),
      remedy);
}

/// The folds that can judge a fit, smallest first so that the most is left to fit to. Both the
/// fold and the rest need some rows of each label.
std::vector<std::size_t> judging_folds(const CountTables& tables) {
  const auto has_both_labels = [](CellCounts counts) {
    return std::min(counts.positives, counts.count - counts.positives) >= 10;
  };
  const CellCounts total = pooled_total(tables);
  std::vector<std::pair<double, std::size_t>> by_size;
  for (std::size_t fold = 0; fold < tables.folds; ++fold) {
    const CellCounts rest = pooled_total(tables, {.held_out = fold});
    if (has_both_labels(rest) && has_both_labels(total - rest) && rest.count > total.count / 3) {
      by_size.emplace_back((total - rest).count, fold);
    }
  }
  std::ranges::sort(by_size);
  std::vector<std::size_t> folds(by_size.size());
  std::ranges::transform(by_size, folds.begin(), [](const auto& entry) { return entry.second; });
  return folds;
}

Penalties settle_penalties(const CountTables& tables, const FitOptions& options,
                           const SolverOptions& solver, bool is_small) {
  PenaltySearch search{.solver = solver,
                       .held_out = judging_folds(tables),
                       .vary_single = !options.l2_single,
                       .vary_pair = !options.l2_pair && count_pairs(tables) > 0,
                       .observer = {}};
  if (!search.vary_single && !search.vary_pair) return solver.penalties;
  if (search.held_out.empty()) {
    options.on_progress("no fold can be held out, so penalties that are not set take defaults");
    return solver.penalties;
  }

  // A large problem's one fold is judge enough, and its trials must be cheap.
  search.held_out.resize(std::min<std::size_t>(search.held_out.size(), is_small ? 2 : 1));
  search.solver.iterations = (solver.iterations + 1) / 2;
  if (!is_small) search.solver.chains = (solver.chains + 2) / 3;
  search.observer = [&](Penalties trial, double change) {
    options.on_progress(
        fmt::format("trying --l2-single {:.4g} --l2-pair {:.4g}: held-out loss {:+.1f}",
                    trial.single, trial.pair, change));
  };
  options.on_progress("choosing penalties from the folds");
  Penalties chosen = choose_penalties(tables, options.noise_sigma, search);
  // Stopping early holds a trial's pair weights back, as a penalty would. The full fit needs more.
  if (search.vary_pair) chosen.pair *= 2;
  return chosen;
}

}  // namespace

TableFit fit_tables(const CountTables& tables, const FitOptions& options) {
  require_memory(tables, options);
  const std::size_t all_pairs = tables.fields.size() * (tables.fields.size() - 1) / 2;
  if (count_pairs(tables) < all_pairs) {
    options.on_progress(fmt::format(
        "note: only {} of the {} pairs of fields have a table. Related fields without one are "
        "counted twice, as in naive Bayes",
        count_pairs(tables), all_pairs));
  }

  const std::size_t cells = fit_size(tables, options, max_field_values).cells;
  const bool is_small = cells <= small_problem_cells;
  const Penalties defaults;
  SolverOptions solver{.penalties = {options.l2_single.value_or(defaults.single),
                                     options.l2_pair.value_or(defaults.pair)},
                       .chains = options.chains.value_or(default_chains(cells)),
                       .iterations = options.iterations.value_or(is_small ? 200 : 80),
                       .step = options.step,
                       .threads = options.threads,
                       .seed = options.seed};
  solver.penalties = settle_penalties(tables, options, solver, is_small);

  FitProblem problem(tables, options.noise_sigma);
  options.on_progress(
      fmt::format("fitting {} cells with {} chains, --l2-single {:.4g} --l2-pair {:.4g}",
                  problem.cells(), solver.chains, solver.penalties.single, solver.penalties.pair));
  const std::size_t report_every = std::max<std::size_t>(solver.iterations / 5, 1);
  Solution solution = solve(problem, solver, [&](std::size_t iteration, double misfit) {
    if (iteration != 1 && iteration % report_every != 0) return;
    options.on_progress(fmt::format("iteration {} of {}: {:.1f}% of the clicks misplaced",
                                    iteration, solver.iterations, 100 * misfit));
  });
  return {std::move(problem), solver, std::move(solution)};
}

}  // namespace clickodds
