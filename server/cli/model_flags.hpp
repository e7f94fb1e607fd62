#pragma once

#include <CLI/CLI.hpp>

#include "server/commands/model_options.hpp"

namespace clickodds {

/// --bits, --bucket, --numeric, --ignore and --cross.
void add_feature_flags(CLI::App& command, FeatureOptions& options);
/// --optimizer and its parameters.
void add_optimizer_flags(CLI::App& command, ModelOptions& options);
/// --upstream-r.
void add_upstream_r_flag(CLI::App& command, double& upstream_r);
/// All of those, and --model, sampling, joining and the guard.
void add_model_flags(CLI::App& command, ModelOptions& options);

/// A flag that takes one of `names`, whose positions are the values of `T`.
template <class T, std::size_t size>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, auto& choice,
                        const std::array<std::string_view, size>& names, const std::string& help) {
  const auto choose = [&choice, names](const std::string& name) {
    choice = static_cast<T>(std::ranges::find(names, name) - names.begin());
  };
  return command.add_option_function<std::string>(flag, choose, help)
      ->check(CLI::IsMember(std::vector<std::string>(names.begin(), names.end())))
      ->default_str(std::string(names[0]));
}

/// Repeatable, with commas between values, and never swallowing the file names that follow.
CLI::Option* as_list(CLI::Option* option, const std::string& type);

/// A flag that takes a size such as `64MB`.
CLI::Option* add_size(CLI::App& command, const std::string& flag, std::uint64_t& bytes,
                      const std::string& help);

/// Turns a value such as `90`, `500ms`, `10m` or `1.5h` into seconds.
CLI::Validator as_seconds();
/// A number from `low` to `high`. Unlike CLI::Range, it refuses NaN.
CLI::Validator between(double low, double high);

}  // namespace clickodds
