#pragma once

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
}

}  // namespace clickodds
