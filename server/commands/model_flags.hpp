#pragma once

#include <CLI/CLI.hpp>

#include "server/engine/model_options.hpp"

namespace clickodds {

/// --bits, --bucket, --numeric, --ignore, --cross and --flatten.
void add_feature_flags(CLI::App& command, FeatureOptions& options);
void add_exact_flag(CLI::App& command, FeatureOptions& options);
void add_flatten_flag(CLI::App& command, FeatureOptions& options);
/// --optimizer and its parameters.
void add_interactions_flag(CLI::App& command, FeatureOptions& options);
void add_label_delay_flag(CLI::App& command, ModelOptions& options);
void add_optimizer_flags(CLI::App& command, ModelOptions& options);
/// --upstream-r.
void add_upstream_r_flag(CLI::App& command, double& upstream_r);
/// All of those, and --model, sampling, joining and the guard.
void add_model_flags(CLI::App& command, ModelOptions& options);

}  // namespace clickodds
