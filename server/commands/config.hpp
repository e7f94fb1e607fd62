#pragma once

#include <CLI/CLI.hpp>

namespace clickodds {

/// Adds --config, and says in the help where else flags may come from.
void add_config_flag(CLI::App& command);

/// After parsing: gives each flag that the command line left out its value from a `CLICKODDS_*`
/// variable, or else from the --config file. CLI11 can do neither well: it reads no config file
/// for a subcommand, and some of its versions ignore a variable whose value is wrong.
void fill_in_flags(CLI::App& command);

}  // namespace clickodds
