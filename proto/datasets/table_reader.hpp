#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/aggregates/table_builder.hpp"
#include "core/features/spelling_check.hpp"
#include "proto/datasets/report.hpp"
#include "proto/datasets/sheet_layout.hpp"
#include "proto/datasets/table_options.hpp"

namespace clickodds {

/// Reads sheets of counts, in any layout that TableHeader knows. Every flaw is a Failure that names
/// the line: a table with a cell skipped would contradict the others.
class TableReader {
 public:
  /// Each remark names its file, and says that it is a note or a warning.
  TableReader(TableOptions options, Remark remark);

  /// What marks a header, for opening a sheet. It expires with the reader.
  [[nodiscard]] CountFamiliar familiar() const;

  /// An empty sheet has no cells.
  void read(Sheet& sheet, const std::string& file);

  /// The tables of all that was read. A report of more than two fields gives one for each pair.
  [[nodiscard]] CountTables tables() &&;

  /// Instead of that, the rows of the reports with all their fields, as written. Throws Failure
  /// unless every sheet was a report, and all have the same fields.
  void for_each_report_row(const Report::Visit& visit) &&;

 private:
  /// A report whose columns have been settled.
  struct Source {
    const Report* report;
    std::vector<std::string> fields;  ///< For each of its dimensions. Empty for an ignored one.
    NameSet grouping;                 ///< The names of all of them.
  };
  using FieldNames = std::pair<std::string, std::string>;  ///< The second is empty for one field.

  void add_cell(const TableHeader& header, const Sheet& sheet);
  FieldValue spelled(FieldValue written);
  std::vector<Source> settle_reports();
  void add_tables_of(const Source& source);
  const std::string& spelling_of(const std::string& column);
  void warn_of_unmatched() const;

  TableOptions options_;
  Remark remark_;
  TableBuilder builder_;
  Speller speller_;
  SpellingCheck spellings_{FeatureSettings{}};
  std::vector<Report> reports_;
  NameSet columns_;  ///< Every column of a report, and every field that a row has named.
  /// For each table, the grouping that it is taken from.
  std::map<FieldNames, NameSet> groupings_;
};

}  // namespace clickodds
