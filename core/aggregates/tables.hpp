#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clickodds {

/// The value that stands for all of a field's merged values, and for those no table names.
inline constexpr std::string_view rare_table_value = "(rare)";

/// A number of displays and how many of them were clicked. Noise can make either one fractional
/// or negative, and `positives` the larger.
struct CellCounts {
  double count = 0;
  double positives = 0;

  CellCounts& operator+=(const CellCounts& other) {
    count += other.count;
    positives += other.positives;
    return *this;
  }
  friend CellCounts operator+(CellCounts x, const CellCounts& y) { return x += y; }
  friend CellCounts operator*(const CellCounts& x, double k) {
    return {x.count * k, x.positives * k};
  }
  friend CellCounts operator-(const CellCounts& x, const CellCounts& y) { return x + y * -1; }
  friend bool operator==(const CellCounts&, const CellCounts&) = default;
};

/// The rows that have value `a` in a table's first field and `b` in its second.
struct TableCell {
  std::uint32_t a = 0;
  std::uint32_t b = 0;  ///< 0 in a single-field table.
  CellCounts counts;
};

/// The fields of a table, first <= second. A single-field table names its field twice.
struct FieldPair {
  std::uint32_t first = 0;
  std::uint32_t second = 0;

  [[nodiscard]] bool is_single() const { return first == second; }
  friend bool operator==(const FieldPair&, const FieldPair&) = default;
};

struct CountTable {
  FieldPair fields;
  /// For each fold its cells, ordered by (a, b). A cell that is not listed is zero.
  std::vector<std::vector<TableCell>> folds;
};

struct TableField {
  std::string name;
  std::vector<std::string> values;  ///< The empty value stands for rows that lack the field.

  [[nodiscard]] std::optional<std::uint32_t> find(std::string_view value) const;
};

/// Which folds to add up.
struct FoldChoice {
  std::optional<std::size_t> held_out;
  bool only_held_out = false;

  [[nodiscard]] bool includes(std::size_t fold) const {
    return (fold == held_out) == only_held_out;
  }
  [[nodiscard]] std::size_t count_among(std::size_t folds) const {
    return only_held_out ? 1 : folds - (held_out ? 1 : 0);
  }
};

/// Counts of one set of rows, by single fields and by pairs of fields. Folds are disjoint parts of
/// those rows, and every table has them all.
struct CountTables {
  std::vector<TableField> fields;
  std::vector<CountTable> tables;
  std::size_t folds = 1;

  /// The shape of a table that lists every cell: `rows` values of a by `columns` values of b.
  [[nodiscard]] std::size_t rows(FieldPair pair) const { return fields[pair.first].values.size(); }
  [[nodiscard]] std::size_t columns(FieldPair pair) const {
    return pair.is_single() ? 1 : fields[pair.second].values.size();
  }

  /// Over all tables and folds.
  [[nodiscard]] std::size_t listed_cells() const;

  /// "site" or "site:size", for messages.
  [[nodiscard]] std::string name(FieldPair pair) const;

  /// The fields with the most values, as "user (80000 values), site (3000 values)".
  [[nodiscard]] std::string largest_fields() const;
};

/// A table summed over its other field: counts for each value of `field`.
std::vector<CellCounts> margin(const CountTables& tables, const CountTable& table,
                               std::uint32_t field, FoldChoice folds = {});

/// The best estimate of a field's margin from all the tables that hold it. Each is weighted by
/// one over the number of cells it sums, which is the inverse of its variance under noise.
std::vector<CellCounts> pooled_margin(const CountTables& tables, std::uint32_t field,
                                      FoldChoice folds = {});

/// The best estimate of the number of rows and of clicks, weighted in the same way.
CellCounts pooled_total(const CountTables& tables, FoldChoice folds = {});

/// Orders cells by (a, b) and adds up those that coincide.
void coalesce(std::vector<TableCell>& cells);

struct RareValueRule {
  double min_count = 0;                   ///< Values in fewer rows are merged.
  std::optional<std::size_t> max_values;  ///< A field keeps only this many, the most frequent.
};

/// Replaces each field's rare values by `rare_table_value`, which keeps every sum. Hashing them
/// into buckets instead would blur the correlations between fields that the fit depends on.
void merge_rare_values(CountTables& tables, const RareValueRule& rule);

}  // namespace clickodds
