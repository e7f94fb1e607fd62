#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/aggregates/name_index.hpp"
#include "core/aggregates/table_builder.hpp"
#include "core/aggregates/tables.hpp"

namespace clickodds {

struct CountingOptions {
  /// The pairs of fields to count, besides each field alone. Empty means all of them.
  std::vector<std::pair<std::string, std::string>> pairs;
  std::size_t folds = 2;  ///< Each row goes to one of them, at random.
  std::uint64_t seed = 0;
  std::size_t memory_limit = std::size_t{1} << 32;  ///< Bytes.
};

/// Counts a stream of rows into tables, in memory proportional to the cells that occur.
class RowCounter {
 public:
  explicit RowCounter(CountingOptions options);
  RowCounter(const RowCounter&) = delete;
  RowCounter& operator=(const RowCounter&) = delete;
  ~RowCounter();

  /// Counts a row `weight` times. A field that it lacks is counted under the empty value.
  /// Throws Failure if it names a field twice, or if the tables outgrow the memory limit.
  void add(std::span<const FieldValue> row, bool clicked, double weight);

  /// Counts rows that have these values in common, as a line of a report does. Whole numbers of
  /// them are dealt to the folds one by one.
  void add_group(std::span<const FieldValue> row, CellCounts counts);

  /// Throws Failure if a pair that was asked for names a field that no row had.
  [[nodiscard]] CountTables finish() &&;

 private:
  struct Tally;

  void set_row(std::span<const FieldValue> row);
  void count_row(std::size_t fold, CellCounts counts);
  double take_share(double& rows, std::size_t folds);
  void add_field();
  [[nodiscard]] bool wants_pair(std::uint32_t first, std::uint32_t second) const;
  [[nodiscard]] CountTables names() const;

  CountingOptions options_;
  std::mt19937_64 random_;
  NameIndex fields_;
  std::vector<NameIndex> values_;
  std::vector<Tally> tallies_;
  std::vector<CellCounts> totals_;  ///< For each fold.
  std::vector<std::uint32_t> row_;  ///< The current row's value for each field.
};

}  // namespace clickodds
