#pragma once

#include "proto/datasets/table_options.hpp"
#include "server/commands/flags.hpp"

namespace clickodds {

/// What `aggregate` and `fit` both have.
void add_table_flags(CLI::App& command, auto& options) {
  command
      .add_option("--min-count", options.rare.min_count,
                  "Merge values that are in fewer rows into (rare)")
      ->check(between(0, 1e15));
  command
      .add_option("--max-values", options.rare.max_values,
                  "Merge all but this many of each field's values, the most frequent")
      ->check(between(1, 1e9));
  add_size(command, "--memory", options.memory, "Fail rather than need more memory than this");
  command.add_flag("--json", options.json, "Print a summary as one JSON object");

  TableOptions& table = options.table;
  command
      .add_option("--count-column", table.count_column,
                  "A report's column of displays (default: count or impressions)")
      ->type_name("COLUMN")
      ->group("Input");
  command
      .add_option("--clicks-column", table.clicks_column,
                  "A report's column of clicks (default: clicks or positives)")
      ->type_name("COLUMN")
      ->group("Input");
  const auto set_fields = [&table](const std::vector<std::string>& names) {
    table.fields = {names.begin(), names.end()};
  };
  as_list(command.add_option_function<std::vector<std::string>>(
              "--fields", set_fields,
              "A report's columns that are fields, though they look like metrics"),
          "COLUMN,...")
      ->group("Input");
}

}  // namespace clickodds
