#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/aggregates/name_index.hpp"
#include "core/aggregates/tables.hpp"

namespace clickodds {

/// More folds would only multiply the memory and the noise.
inline constexpr std::size_t max_table_folds = 16;

struct FieldValue {
  std::string_view field;
  std::string_view value;
};

/// Collects cells that someone else has counted, in any order. Cells that coincide add up, also
/// when they name their two fields the other way round.
class TableBuilder {
 public:
  /// `fold` is any label. Throws Failure if it is one too many, or both fields are the same.
  void add(FieldValue a, std::optional<FieldValue> b, std::string_view fold, CellCounts counts);

  /// The fields of each table so far. The second is empty for a single-field table.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> table_names() const;

  [[nodiscard]] CountTables finish() &&;

 private:
  /// The numbers of the field and of its value.
  std::pair<std::uint32_t, std::uint32_t> intern(FieldValue named);

  NameIndex fields_;
  std::vector<NameIndex> values_;
  NameIndex folds_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::vector<TableCell>>> cells_;
};

}  // namespace clickodds
