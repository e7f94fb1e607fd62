#include "server/commands/config.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "core/base/failure.hpp"
#include "server/commands/config_file.hpp"

namespace clickodds {
namespace {

void give_values(CLI::Option& option, const std::string& name,
                 const std::vector<std::string>& values, const std::string& where) {
  try {
    const bool is_switch = option.get_expected_min() == 0;
    for (const std::string& value : values) {
      // For a switch, this turns `no-guard = true` into `guard = false`.
      option.add_result(is_switch ? option.get_flag_value(name, value) : value);
    }
    option.run_callback();
  } catch (const std::exception& error) {
    throw UsageError("{}: {}", where, error.what());
  }
}

void fill_from_environment(CLI::Option& option) {
  for (const std::string& name : option.get_lnames()) {
    std::string variable = "CLICKODDS_";
    for (const char c : name) variable += c == '-' ? '_' : static_cast<char>(std::toupper(c));
    const char* const value = std::getenv(variable.c_str());
    if (value != nullptr && *value != '\0' && option.empty()) {
      give_values(option, name, {value}, variable);
    }
  }
}

bool takes_a_name(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  return std::ranges::any_of(std::array{"DIR", "FIELD", "FILE", "NAME", "TEXT", "TOPIC"},
                             [&](const char* kind) { return type.starts_with(kind); });
}

void fill_from_file(CLI::App& command, const std::string& path) {
  std::map<std::string, std::vector<std::string>> values;
  for (const auto& [key, given, respelled] : read_config_file(path)) {
    std::string name = key;
    std::ranges::replace(name, '_', '-');
    if (name == "config" || name == "help" || command.get_option_no_throw("--" + name) == nullptr) {
      throw UsageError("{} sets {}, which is not a flag of {}", path, key, command.get_name());
    }
    if (!respelled.empty() && takes_a_name(*command.get_option("--" + name))) {
      throw UsageError(R"({0} sets {1} to {2}, which TOML reads as a number: write "{2}")", path,
                       key, respelled);
    }
    values[name].insert(values[name].end(), given.begin(), given.end());
  }
  for (const auto& [name, given] : values) {
    CLI::Option& option = *command.get_option("--" + name);
    if (option.empty() && !given.empty()) give_values(option, name, given, path);
  }
}

}  // namespace

void add_config_flag(CLI::App& command) {
  command
      .add_option(
          "--config",
          "A TOML file of lines such as data-dir = \"/var/lib/clickodds\". A variable such as "
          "CLICKODDS_DATA_DIR overrides it, and a flag overrides both")
      ->type_name("FILE");
}

void fill_in_flags(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (option != command.get_help_ptr()) fill_from_environment(*option);
  }
  const CLI::Option& config = *command.get_option("--config");
  if (!config.empty()) fill_from_file(command, config.as<std::string>());
}

}  // namespace clickodds
