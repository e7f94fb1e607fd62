#pragma once

#include <CLI/CLI.hpp>

#include <nlohmann/json.hpp>

#include "server/engine/model_options.hpp"

namespace clickodds {

/// Adds --config, and says in the help where else flags may come from.
void add_config_flag(CLI::App& command);

/// After parsing: gives each flag that the command line left out its value from a `CLICKODDS_*`
/// variable, or else from the --config file. CLI11 can do neither well: it reads no config file
/// for a subcommand, and some of its versions ignore a variable whose value is wrong.
/// Returns the file's tables for named models.
NamedOptions fill_in_flags(CLI::App& command);

/// The same from the file alone, for a command that can share it with `serve`. It passes over the
/// flags that only the `others` have.
NamedOptions fill_in_from_file(CLI::App& command, const CLI::App& others);

/// Reads a JSON object that has the keys of a `[models.NAME]` table. Throws UsageError.
ModelOptions model_options_in(const nlohmann::ordered_json& object);

}  // namespace clickodds
