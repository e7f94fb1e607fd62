#include "core/aggregates/consistency.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/base/failure.hpp"

namespace clickodds {
namespace {

// Shares of the rows, or of the clicks, that two tables disagree on beyond their noise.
constexpr double share_worth_a_warning = 1e-4;
constexpr double share_that_contradicts = 0.05;

/// Noise passes this many standard deviations about twice in a billion comparisons.
constexpr double noise_allowance = 6;

constexpr std::size_t disagreements_named = 5;

/// What one table says about some groups of rows: the values of a field, or all rows as one.
struct Testimony {
  FieldPair table;
  std::vector<CellCounts> groups;
  double cells_per_group = 0;  ///< The variance of each sum, in units of sigma^2.
};

struct Disagreement {
  double share = 0;
  std::string text;
};

Testimony testimony_on(const CountTables& tables, const CountTable& table, std::uint32_t field) {
  const auto cells = tables.rows(table.fields) * tables.columns(table.fields) * tables.folds;
  const auto values = tables.fields[field].values.size();
  return {table.fields, margin(tables, table, field),
          static_cast<double>(cells) / static_cast<double>(values)};
}

/// Calls visit(reference, other, field) to set each table against the one that is least noisy
/// about the same groups. `field` is null where the group is all rows.
void compare_tables(
    const CountTables& tables,
    const std::function<void(const Testimony&, const Testimony&, const TableField*)>& visit) {
  const auto compare = [&](const std::vector<Testimony>& all, const TableField* field) {
    const auto reference = std::ranges::min_element(all, {}, &Testimony::cells_per_group);
    for (const Testimony& other : all) {
      if (other.table != reference->table) visit(*reference, other, field);
    }
    return reference;
  };

  std::vector<Testimony> totals;
  for (std::uint32_t field = 0; field < tables.fields.size(); ++field) {
    std::vector<Testimony> margins;
    for (const CountTable& table : tables.tables) {
      if (table.fields.first != field && table.fields.second != field) continue;
      margins.push_back(testimony_on(tables, table, field));
    }
    const auto& [table, groups, cells] = *compare(margins, &tables.fields[field]);
    totals.push_back({table,
                      {std::accumulate(groups.begin(), groups.end(), CellCounts{})},
                      cells * static_cast<double>(groups.size())});
  }
  compare(totals, nullptr);
}

/// The sigma that would explain how far the tables are from agreeing.
double apparent_sigma(const CountTables& tables) {
  double squares = 0;
  double terms = 0;
  compare_tables(tables, [&](const Testimony& x, const Testimony& y, const TableField*) {
    for (std::size_t v = 0; v < x.groups.size(); ++v) {
      const double gap = x.groups[v].count - y.groups[v].count;
      squares += gap * gap / (x.cells_per_group + y.cells_per_group);
      ++terms;
    }
  });
  return std::sqrt(squares / std::max(terms, 1.0));
}

void require_possible_cells(const CountTables& tables) {
  for (const CountTable& table : tables.tables) {
    for (const std::vector<TableCell>& cells : table.folds) {
      for (const auto& [a, b, counts] : cells) {
        if (counts.positives >= 0 && counts.positives <= counts.count * (1 + 1e-9)) continue;
        const double sigma = apparent_sigma(tables);
        throw Failure(
            "table {} has a cell with count {:g} and positives {:g}, which no rows can "
            "give. If noise was added, declare it with --noise-sigma{}",
            tables.name(table.fields), counts.count, counts.positives,
            sigma > 0 ? fmt::format("; the differences between the tables suggest {:.2g}", sigma)
                      : "");
      }
    }
  }
}

Disagreement measure_disagreement(const CountTables& tables, const Testimony& x, const Testimony& y,
                                  const TableField* field, double sigma, CellCounts total) {
  const double slack = noise_allowance * sigma * std::sqrt(x.cells_per_group + y.cells_per_group);
  double share = 0;
  double worst_share = 0;
  std::size_t worst = 0;
  for (std::size_t v = 0; v < x.groups.size(); ++v) {
    const CellCounts gap = x.groups[v] - y.groups[v];
    const double excess = std::max({0.0, (std::abs(gap.count) - slack) / total.count,
                                    (std::abs(gap.positives) - slack) / total.positives});
    share += excess;
    if (excess > worst_share) {
      worst_share = excess;
      worst = v;
    }
  }
  const std::string where =
      field == nullptr ? "in all" : fmt::format("for {}={}", field->name, field->values[worst]);
  return {share,
          fmt::format("tables {} and {} disagree: {} one has count {:.10g} and positives "
                      "{:.10g}, the other {:.10g} and {:.10g}",
                      tables.name(x.table), tables.name(y.table), where, x.groups[worst].count,
                      x.groups[worst].positives, y.groups[worst].count, y.groups[worst].positives)};
}

}  // namespace

std::vector<std::string> check_consistency(const CountTables& tables, double sigma) {
  if (tables.tables.empty()) throw Failure("the tables have no cells");
  if (sigma == 0) require_possible_cells(tables);
  const CellCounts total = pooled_total(tables);
  if (total.positives <= 0 || total.positives >= total.count) {
    throw Failure(
        "the tables hold {:g} positives in {:g} rows, and a fit needs rows of both labels",
        total.positives, total.count);
  }

  std::vector<Disagreement> found;
  compare_tables(tables, [&](const Testimony& x, const Testimony& y, const TableField* field) {
    Disagreement disagreement = measure_disagreement(tables, x, y, field, sigma, total);
    if (disagreement.share > share_worth_a_warning) found.push_back(std::move(disagreement));
  });
  std::ranges::stable_sort(found, std::greater{}, &Disagreement::share);

  std::vector<std::string> texts;
  for (std::size_t i = 0; i < std::min(found.size(), disagreements_named); ++i) {
    texts.push_back(found[i].text);
  }
  if (!found.empty() && found.front().share > share_that_contradicts) {
    throw Failure(
        "the tables contradict each other. They must count the same rows, each once, and "
        "any noise must be declared with --noise-sigma.\n  {}",
        fmt::join(texts, "\n  "));
  }
  return texts;
}

}  // namespace clickodds
