#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/serial.hpp"
#include "proto/datasets/flat_json.hpp"
#include "proto/datasets/remarks.hpp"
#include "proto/datasets/row_reader.hpp"
#include "proto/datasets/schema.hpp"
#include "proto/datasets/sheet.hpp"

namespace clickodds {

/// Reads the rows of a sheet as events.
class SheetReader final : public RowReader {
 public:
  /// Throws UsageError if the sheet lacks a column that is needed.
  SheetReader(std::unique_ptr<Sheet> sheet, Schema& schema, const Remark& remark);

  bool next() override { return sheet_->next(); }
  [[nodiscard]] Row row() const override { return {sheet_->text(), sheet_->line()}; }
  Verdict decode(Event& event, std::size_t skim_bytes) override;
  [[nodiscard]] std::string why_unlabelled() const override;
  [[nodiscard]] std::string_view header() const override { return sheet_->shape().header; }

 private:
  [[nodiscard]] bool is_plain_value(std::size_t column, std::string_view cell) const;
  Verdict plain_number(std::size_t column, std::string_view& cell);
  Verdict add_feature(std::size_t column, std::string_view cell);

  std::unique_ptr<Sheet> sheet_;
  Schema& schema_;
  Remarks remarks_;
  std::vector<Column> columns_;
  std::vector<char> is_split_;  ///< For each column.
  TextStore rewritten_;         ///< The row's values that are not as its cells have them.
  std::vector<Term> terms_;
  Layout layout_{new_serial()};  ///< Of a row that has a plain value for each feature.
  FlatJsonDecoder json_;
};

}  // namespace clickodds
