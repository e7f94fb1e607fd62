#pragma once

#include <CLI/CLI.hpp>

#include "server/input/log_reader.hpp"

namespace clickodds {

/// Adds FILE... and the flags that say how to read them. The options must outlive the command.
void add_input_flags(CLI::App& command, InputOptions& options);

}  // namespace clickodds
