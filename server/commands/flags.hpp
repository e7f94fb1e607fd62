#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <CLI/CLI.hpp>

#include "server/commands/overwrites.hpp"

// The kinds of flag that several commands have.

namespace clickodds {

template <class Options>
struct Command {
  CLI::App& command;
  Options& options;  ///< The command keeps them alive.
};

/// A subcommand that calls `run` with its options once its flags have been parsed.
template <class Options, class Run>
Command<Options> add_command(CLI::App& app, const std::string& name, const std::string& summary,
                             const std::string& example, Run run) {
  const auto options = std::make_shared<Options>();
  CLI::App& command = *app.add_subcommand(name, summary);
  command.footer("Example:\n  clickodds " + name + " " + example);
  command.callback([&command, options, run] {
    refuse_overwrites(command);
    run(*options);
  });
  return {command, *options};
}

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

CLI::Option* add_duration(CLI::App& command, const std::string& flag, double& seconds,
                          const std::string& help);

CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& list,
                      const std::string& type, const std::string& help);

void add_model_file_flag(CLI::App& command, std::string& path);
void add_out_flag(CLI::App& command, std::string& path);
void add_ctr_flag(CLI::App& command, double& ctr);
CLI::Option* add_json_flag(CLI::App& command, bool& json);
void remove_flag(CLI::App& command, const std::string& flag);

}  // namespace clickodds
