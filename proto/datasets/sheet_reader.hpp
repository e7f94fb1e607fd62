#pragma once

#include <optional>
#include <string>
#include <vector>

#include "proto/datasets/csv.hpp"
#include "proto/datasets/encoding.hpp"
#include "proto/datasets/flat_json.hpp"
#include "proto/datasets/row_reader.hpp"
#include "proto/datasets/schema.hpp"

namespace clickodds {

/// Reads CSV and its relatives, as programs and spreadsheets save them.
class SheetReader final : public RowReader {
 public:
  /// Reads as far as the header. Throws UsageError if that lacks a column that is needed.
  SheetReader(LineSource lines, Schema& schema, Remark remark);

  bool next() override;
  Verdict decode(Event& event, bool skim_negative) override;
  [[nodiscard]] std::string_view header() const override { return header_; }

 private:
  std::vector<std::string> look_at_head();
  void name_columns(const std::vector<std::string>& names);
  std::string_view in_utf8(std::string_view text);
  bool next_record();
  Verdict split_line();
  bool split_over_lines();
  [[nodiscard]] bool fits_columns() const;
  Verdict plain_number(const Column& column, std::string_view& cell);
  void add_feature(const Column& column, std::string_view cell, std::vector<Term>& terms);
  void remark_once(const std::string& topic, const std::string& message);

  Schema& schema_;
  Remark remark_;
  NameSet remarked_;
  CsvSplitter splitter_{','};
  DecimalMark decimal_ = DecimalMark::detect;
  std::string header_;
  std::vector<Column> columns_;
  std::size_t named_width_ = 0;  ///< Up to the last column that has a name.
  Verdict flaw_;                 ///< What is wrong with the row's quotes or bytes.
  std::optional<Transcoder> windows_1252_;
  std::string transcoded_;
  std::string rewritten_;  ///< The row's values that are not as its cells have them.
  std::vector<Term> terms_;
  FlatJsonDecoder json_;
};

}  // namespace clickodds
