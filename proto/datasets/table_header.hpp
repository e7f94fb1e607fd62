#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/aggregates/table_builder.hpp"

namespace clickodds {

/// How one file of count tables arranges its columns. The header alone tells which it is:
///
///     field_a,value_a,field_b,value_b,count,positives        what `aggregate` writes
///     feature_1_id,feature_1_value,...,count,nb_clicks       Criteo's 2021 challenge
///     site,size,count,clicks                                 one GROUP BY
///
/// Each may add `fold`. The header is also the first layout's version: a column that this program
/// does not know is refused, so that a later one cannot be misread.
class TableHeader {
 public:
  /// Throws Failure for a header that fits no layout.
  explicit TableHeader(std::span<const std::string_view> header);

  [[nodiscard]] std::span<const std::string> columns() const { return header_; }

  /// Throws Failure, having added nothing, for a row that is not a cell.
  void add_row(std::span<const std::string_view> row, TableBuilder& builder) const;

 private:
  /// Where a row gives one of its two values.
  struct Key {
    std::size_t value = 0;
    std::optional<std::size_t> field;  ///< Without one, the value column's name is the field.
  };

  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  [[nodiscard]] std::size_t require(std::string_view name) const;
  [[nodiscard]] std::vector<std::size_t> unused_columns() const;
  [[nodiscard]] double number(std::span<const std::string_view> row, std::size_t column) const;

  std::vector<std::string> header_;
  std::vector<Key> keys_;
  std::size_t count_ = 0;
  std::size_t positives_ = 0;
  std::optional<std::size_t> fold_;
};

}  // namespace clickodds
