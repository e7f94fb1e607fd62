#pragma once

#include <CLI/CLI.hpp>

#include "server/app/daemon.hpp"

namespace clickodds {

/// The flags that `serve` and `demo` share. The options must outlive the command.
void add_serve_flags(CLI::App& command, ServeOptions& options);

}  // namespace clickodds
