#pragma once

#include <CLI/CLI.hpp>

namespace clickodds {

// Each adds a subcommand, whose callback does the work and throws Failure or UsageError.
void add_serve_command(CLI::App& app);
void add_join_command(CLI::App& app);
void add_demo_command(CLI::App& app);
void add_generate_command(CLI::App& app);
void add_send_command(CLI::App& app);
void add_train_command(CLI::App& app);
void add_predict_command(CLI::App& app);
void add_evaluate_command(CLI::App& app);
void add_coefficients_command(CLI::App& app);
void add_sweep_command(CLI::App& app);
void add_sample_command(CLI::App& app);
void add_rescale_command(CLI::App& app);
void add_aggregate_command(CLI::App& app);
void add_fit_command(CLI::App& app);

}  // namespace clickodds
