#pragma once

#include <CLI/CLI.hpp>

namespace clickodds {

// Each adds a group of subcommands, whose callbacks do the work and throw Failure or UsageError.
void add_daemon_commands(CLI::App& app);
void add_log_commands(CLI::App& app);
void add_table_commands(CLI::App& app);

}  // namespace clickodds
