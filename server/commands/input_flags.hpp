#pragma once

#include <CLI/CLI.hpp>

#include "server/engine/model_options.hpp"
#include "server/input/log_reader.hpp"

namespace clickodds {

/// Adds FILE... and the flags that say how to read them. The options must outlive the command.
void add_input_flags(CLI::App& command, InputOptions& options);

/// Those of them that say how a CSV file was saved.
void add_sheet_flags(CLI::App& command, LogOptions& log);

/// Buckets the counts of a Criteo log for a new model, unless the user has said what they are.
void apply_format_defaults(LogFormat format, FeatureOptions& features);

}  // namespace clickodds
