#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/rejection.hpp"
#include "proto/datasets/log_options.hpp"
#include "proto/datasets/numbers.hpp"

namespace clickodds {

/// One record of a file.
struct Row {
  std::string_view raw;    ///< As it was written, with its line ending if it has one.
  std::uint64_t line = 0;  ///< Where it starts, from 1.
};

struct SheetColumn {
  std::string name;
  MarkTally marks;      ///< What its first cells show of the decimal mark.
  bool lists = false;   ///< Its commas stand between ids, and are no part of a number.
  bool nested = false;  ///< The file declares it a list or a record, so each cell is JSON.
  bool vector = false;  ///< Each cell is an object of amounts, named by their positions.
};

/// What is known of a sheet before its first row.
struct SheetShape {
  std::vector<SheetColumn> columns;  ///< Up to the last that has a name. None in an empty file.
  std::string header;                ///< As it was written, if it was.
  /// Stays `detect` if the first rows leave it open, as 1,234 does.
  DecimalMark decimal = DecimalMark::detect;
  bool semicolons = false;  ///< They stand between cells where the comma is the decimal mark.

  [[nodiscard]] std::vector<std::string_view> names() const {
    std::vector<std::string_view> all;
    all.reserve(columns.size());
    for (const SheetColumn& column : columns) all.emplace_back(column.name);
    return all;
  }

  /// Whether 12,5 in this column is the number 12.5 even where any text would do.
  [[nodiscard]] bool has_decimal_commas(std::size_t column) const {
    return !columns[column].lists &&
           (decimal == DecimalMark::comma || (decimal == DecimalMark::detect && semicolons));
  }

  /// A cell as a value of its column's field. The result may be a view of `rewritten`.
  std::string_view category(std::size_t column, std::string_view cell,
                            std::string& rewritten) const {
    if (!has_decimal_commas(column) || cell.find(',') == cell.npos ||
        !is_local_number(cell, DecimalMark::comma)) {
      return cell;
    }
    rewritten.clear();
    append_plain_number(rewritten, cell, DecimalMark::comma);
    return rewritten;
  }
};

/// Rows of cells under named columns, whatever they mean and however they were stored. Logs and
/// count tables are both read from one. Views expire at the next `next`.
class Sheet {
 public:
  virtual ~Sheet() = default;

  /// Moves to the next row. False at the end.
  virtual bool next() = 0;
  /// The row as CSV, which a sheet that is stored otherwise must make.
  [[nodiscard]] virtual std::string_view text() = 0;

  [[nodiscard]] const SheetShape& shape() const { return shape_; }
  /// Where the row starts, from 1.
  [[nodiscard]] std::uint64_t line() const { return line_; }
  /// In UTF-8, and one for each column unless the row has a flaw.
  [[nodiscard]] std::span<const std::string_view> cells() const { return cells_; }
  /// What is wrong with the row's bytes, quotes or width.
  [[nodiscard]] const Verdict& flaw() const { return flaw_; }

 protected:
  SheetShape shape_;
  std::span<const std::string_view> cells_;
  std::uint64_t line_ = 0;
  Verdict flaw_;
};

}  // namespace clickodds
