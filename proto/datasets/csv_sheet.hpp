#pragma once

#include <string>
#include <vector>

#include "proto/datasets/csv.hpp"
#include "proto/datasets/encoding.hpp"
#include "proto/datasets/line_source.hpp"
#include "proto/datasets/remarks.hpp"
#include "proto/datasets/sheet.hpp"
#include "proto/datasets/sheet_layout.hpp"

namespace clickodds {

/// CSV and its relatives, as programs and spreadsheets save them. It passes over titles, empty rows
/// and repeats of the header.
class CsvSheet final : public Sheet {
 public:
  /// Reads as far as the header. Throws Failure if that has a flaw.
  CsvSheet(LineSource lines, const LogOptions& options, const CountFamiliar& familiar,
           const Remark& remark);

  bool next() override;
  [[nodiscard]] std::string_view text() override { return text_; }

 private:
  std::vector<std::string> look_at_head();
  bool next_record();
  Verdict split_line();
  bool split_with_backslashes(std::string_view text);
  bool split_over_lines();
  [[nodiscard]] bool fits_columns() const;

  LineSource lines_;
  Remarks remarks_;
  SheetEncoding encoding_;
  bool rows_are_counted_;  ///< The caller writes a line for each, so skipping one needs a note.
  CsvSplitter splitter_{','};
  std::vector<std::string> names_;  ///< With the empty ones at the end.
  std::string_view text_;
};

}  // namespace clickodds
