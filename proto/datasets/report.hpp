#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/aggregates/name_index.hpp"
#include "core/aggregates/table_builder.hpp"
#include "proto/datasets/remarks.hpp"
#include "proto/datasets/sheet.hpp"
#include "proto/datasets/table_header.hpp"

namespace clickodds {

/// The rows of an ad platform's report or of a GROUP BY, from all the files that have its header.
/// They are held whole, because only all of them together show which columns are metrics and which
/// rows are totals.
class Report {
 public:
  struct Entry {
    std::uint32_t file = 0;
    std::uint64_t line = 0;
    CellCounts counts;  ///< Set by `settle`.
    bool is_total = false;
  };

  using Visit =
      std::function<void(std::span<const FieldValue>, std::string_view fold, CellCounts counts)>;

  explicit Report(TableHeader header)
      : header_(std::move(header)), columns_(header_.names.size()) {}

  [[nodiscard]] const TableHeader& header() const { return header_; }

  /// The rows that are added next are from this file.
  void begin_file(std::string name, const SheetShape& shape);
  void add_row(std::span<const std::string_view> cells, std::uint64_t line);

  /// Call once, after the last row. Reads the counts, and sets the metrics and totals aside with a
  /// remark. Throws Failure, naming the file and the line, for a count that cannot be read, and
  /// for rows that do not add up.
  void settle(const TableOptions& options, const Remark& remark);

  /// The columns that rows are grouped by, ignored ones too.
  [[nodiscard]] std::span<const std::size_t> dimensions() const { return dimensions_; }

  /// Calls `visit` for each row that is not a total, with the values of the columns that have a
  /// name in `fields`, which is parallel to the dimensions.
  void for_each_row(std::span<const std::string> fields, const Visit& visit) const;

  [[nodiscard]] const std::string& first_file() const { return files_.front().name; }
  [[nodiscard]] std::string place_of(const Entry& row) const;
  [[nodiscard]] std::span<const Entry> rows() const { return rows_; }
  /// The different cells of a column, and the position among them of a row's.
  [[nodiscard]] std::span<const std::string> values(std::size_t column) const {
    return columns_[column].values.names();
  }
  [[nodiscard]] std::uint32_t code(std::size_t row, std::size_t column) const {
    return columns_[column].codes[row];
  }
  [[nodiscard]] std::string_view cell(std::size_t row, std::size_t column) const {
    return values(column)[code(row, column)];
  }

 private:
  struct CodedColumn {
    NameIndex values;
    std::vector<std::uint32_t> codes;
  };
  struct Part {
    std::string name;
    SheetShape shape;
  };

  std::vector<std::size_t> find_dimensions(const NameSet& fields);
  bool fill_labels(const Remark& remark);
  void cap_clicks(const Remark& remark);
  void read_counts(const TableOptions& options, std::span<const std::size_t> metrics);

  TableHeader header_;
  std::vector<Part> files_;
  std::vector<CodedColumn> columns_;
  std::vector<Entry> rows_;
  std::vector<std::size_t> dimensions_;
};

}  // namespace clickodds
