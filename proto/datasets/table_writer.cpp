#include "proto/datasets/table_writer.hpp"

#include <fmt/format.h>

#include <iterator>
#include <string>
#include <vector>

#include "proto/datasets/csv.hpp"

namespace clickodds {
namespace {

constexpr std::size_t table_piece_bytes = 1 << 16;

/// For each field and value, its two columns: "field,value".
std::vector<std::vector<std::string>> quoted_keys(const CountTables& tables) {
  std::vector<std::vector<std::string>> keys;
  for (const TableField& field : tables.fields) {
    std::vector<std::string>& values = keys.emplace_back();
    for (const std::string& value : field.values) {
      std::string& key = values.emplace_back();
      append_csv_cell(key, field.name);
      append_csv_cell(key += ',', value);
    }
  }
  return keys;
}

}  // namespace

void write_tables(const CountTables& tables, const std::function<void(std::string_view)>& write) {
  const auto keys = quoted_keys(tables);
  const bool has_folds = tables.folds > 1;
  std::string text = "field_a,value_a,field_b,value_b,count,positives";
  text += has_folds ? ",fold\n" : "\n";
  for (const auto& [fields, folds] : tables.tables) {
    for (std::size_t fold = 0; fold < folds.size(); ++fold) {
      const std::string ending = has_folds ? fmt::format(",{}\n", fold) : "\n";
      for (const auto& [a, b, counts] : folds[fold]) {
        const std::string_view second =
            fields.is_single() ? std::string_view(",") : keys[fields.second][b];
        fmt::format_to(std::back_inserter(text), "{},{},{},{}{}", keys[fields.first][a], second,
                       counts.count, counts.positives, ending);
        if (text.size() < table_piece_bytes) continue;
        write(text);
        text.clear();
      }
    }
  }
  write(text);
}

}  // namespace clickodds
