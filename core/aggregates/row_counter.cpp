#include "core/aggregates/row_counter.hpp"

#include <algorithm>
#include <boost/random/binomial_distribution.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <iterator>
#include <limits>

#include "core/base/failure.hpp"

namespace clickodds {
namespace {

constexpr std::uint32_t value_not_given = std::numeric_limits<std::uint32_t>::max();

/// A hash map's entry at its lowest load, and the cell that it becomes.
constexpr std::size_t bytes_per_tallied_cell = 80;

}  // namespace

struct RowCounter::Tally {
  using Cells = boost::unordered_flat_map<std::pair<std::uint32_t, std::uint32_t>, CellCounts>;

  FieldPair fields;
  std::vector<Cells> folds;
};

RowCounter::RowCounter(CountingOptions options)
    : options_(std::move(options)), random_(options_.seed), totals_(options_.folds) {}

RowCounter::~RowCounter() = default;

void RowCounter::add(std::span<const FieldValue> row, bool clicked, double weight) {
  set_row(row);
  count_row(random_() % options_.folds, {weight, clicked ? weight : 0});
}

void RowCounter::add_group(std::span<const FieldValue> row, CellCounts counts) {
  set_row(row);
  double clicks = counts.positives;
  double non_clicks = counts.count - clicks;
  for (std::size_t fold = 0; fold < options_.folds; ++fold) {
    const double positives = take_share(clicks, options_.folds - fold);
    const double count = positives + take_share(non_clicks, options_.folds - fold);
    if (count > 0) count_row(fold, {count, positives});
  }
}

/// Takes off `rows` those that fall to the first of so many folds.
double RowCounter::take_share(double& rows, std::size_t folds) {
  if (folds == 1) return std::exchange(rows, 0);
  // Unlike the standard one, Boost's distribution gives the same draws with every compiler.
  const boost::random::binomial_distribution<std::int64_t> draw(static_cast<std::int64_t>(rows),
                                                                1 / static_cast<double>(folds));
  const auto share = static_cast<double>(draw(random_));
  rows -= share;
  return share;
}

void RowCounter::set_row(std::span<const FieldValue> row) {
  std::ranges::fill(row_, value_not_given);
  for (const auto& [name, value] : row) {
    const std::uint32_t field = fields_.intern(name);
    if (field == values_.size()) add_field();
    if (row_[field] != value_not_given) {
      throw Failure(
          "field {0} has several values in one row, and a table has room for one: "
          "leave it out with --ignore {0}",
          name);
    }
    row_[field] = values_[field].intern(value);
  }
  for (std::size_t field = 0; field < row_.size(); ++field) {
    if (row_[field] == value_not_given) row_[field] = values_[field].intern("");
  }
}

void RowCounter::count_row(std::size_t fold, CellCounts counts) {
  totals_[fold] += counts;
  std::size_t cells = 0;
  for (auto& [fields, folds] : tallies_) {
    folds[fold][{row_[fields.first], fields.is_single() ? 0 : row_[fields.second]}] += counts;
    cells += folds[fold].size();
  }
  if (cells * options_.folds * bytes_per_tallied_cell > options_.memory_limit) {
    throw Failure(
        "the tables outgrew {} MB of memory. The largest fields are {}: "
        "--ignore or --bucket them, or choose fewer --pairs",
        options_.memory_limit >> 20, names().largest_fields());
  }
}

/// Every earlier row lacked the new field, so its tables start as copies of what is known.
void RowCounter::add_field() {
  const auto field = static_cast<std::uint32_t>(values_.size());
  NameIndex& values = values_.emplace_back();
  row_.push_back(value_not_given);

  std::vector<Tally> added;
  added.push_back({{field, field}, std::vector<Tally::Cells>(options_.folds)});
  for (std::size_t fold = 0; fold < options_.folds; ++fold) {
    if (totals_[fold].count > 0) added[0].folds[fold][{values.intern(""), 0}] = totals_[fold];
  }
  for (const Tally& other : tallies_) {
    // The empty value, if there were earlier rows, has just been given the number 0: the same b
    // that the cells of a single-field table have.
    if (other.fields.is_single() && wants_pair(other.fields.first, field)) {
      added.push_back({{other.fields.first, field}, other.folds});
    }
  }
  std::ranges::move(added, std::back_inserter(tallies_));
}

bool RowCounter::wants_pair(std::uint32_t first, std::uint32_t second) const {
  const std::string& a = fields_.names()[first];
  const std::string& b = fields_.names()[second];
  return options_.pairs.empty() || std::ranges::any_of(options_.pairs, [&](const auto& pair) {
           return (pair.first == a && pair.second == b) || (pair.first == b && pair.second == a);
         });
}

CountTables RowCounter::names() const {
  CountTables tables;
  tables.folds = options_.folds;
  for (std::size_t f = 0; f < values_.size(); ++f) {
    tables.fields.push_back({fields_.names()[f], values_[f].names()});
  }
  return tables;
}

CountTables RowCounter::finish() && {
  for (const auto& [a, b] : options_.pairs) {
    for (const std::string& name : {a, b}) {
      if (std::ranges::count(fields_.names(), name) == 0) {
        throw Failure("the pair {}:{} cannot be counted: no row has the field {}", a, b, name);
      }
    }
  }
  CountTables tables = names();
  for (Tally& tally : tallies_) {
    CountTable& table = tables.tables.emplace_back(CountTable{tally.fields, {}});
    for (Tally::Cells& tallied : tally.folds) {
      std::vector<TableCell>& cells = table.folds.emplace_back();
      for (const auto& [position, counts] : std::exchange(tallied, {})) {
        cells.push_back({position.first, position.second, counts});
      }
      coalesce(cells);
    }
  }
  return tables;
}

}  // namespace clickodds
