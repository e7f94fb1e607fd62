#include "server/commands/config.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "server/commands/config_file.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/model_flags.hpp"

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

std::string flag_name(std::string key) {
  std::ranges::replace(key, '_', '-');
  return key;
}

bool takes_a_name(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  return std::ranges::any_of(std::array{"DIR", "FIELD", "FILE", "NAME", "TEXT", "TOPIC"},
                             [&](const char* kind) { return type.starts_with(kind); });
}

/// `where` names the entries in messages, and `owner` the flags.
void fill_from_entries(CLI::App& command, const std::vector<ConfigEntry>& entries,
                       const std::string& where, std::string_view owner) {
  std::map<std::string, std::vector<std::string>> values;
  for (const auto& [key, given, respelled] : entries) {
    const std::string name = flag_name(key);
    if (name == "config" || name == "help" || command.get_option_no_throw("--" + name) == nullptr)
      throw UsageError("{} sets {}, which is not a flag of {}", where, excerpt(key), owner);
    if (!respelled.empty() && takes_a_name(*command.get_option("--" + name))) {
      throw UsageError(R"({0} sets {1} to {2}, which TOML reads as a number: write "{2}")", where,
                       key, respelled);
    }
    values[name].insert(values[name].end(), given.begin(), given.end());
  }
  for (const auto& [name, given] : values) {
    CLI::Option& option = *command.get_option("--" + name);
    if (option.empty() && !given.empty()) give_values(option, name, given, where);
  }
}

/// A named model starts with the lists of another, so an empty list says that there are to be none.
ModelOptions model_options_of(std::vector<ConfigEntry> entries, const std::string& where) {
  ModelOptions options;
  CLI::App flags;
  add_model_flags(flags, options);
  remove_flag(flags, "--upstream-r");  // It is the stream's.
  flags.add_option("--from", options.from)->type_name("NAME");
  for (ConfigEntry& entry : entries) {
    if (entry.values.empty()) entry.values.emplace_back();
  }
  fill_from_entries(flags, entries, where, "a model");
  return options;
}

NamedOptions fill_from_file(CLI::App& command, const CLI::App* others) {
  const CLI::Option& config = *command.get_option("--config");
  if (config.empty()) return {};
  const auto path = config.as<std::string>();
  ConfigFile file = read_config_file(path);
  std::erase_if(file.flags, [&](const ConfigEntry& entry) {
    const std::string flag = "--" + flag_name(entry.key);
    return others != nullptr && others->get_option_no_throw(flag) != nullptr &&
           command.get_option_no_throw(flag) == nullptr;
  });
  fill_from_entries(command, file.flags, path, command.get_name());
  NamedOptions named;
  for (const auto& [name, entries] : file.models) {
    const std::string where = fmt::format("[models.{}] in {}", excerpt(name), path);
    if (name == default_model)
      throw UsageError("{}: the flags at the top level describe that model", where);
    named[name] = model_options_of(entries, where);
  }
  return named;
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

NamedOptions fill_in_flags(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (option != command.get_help_ptr()) fill_from_environment(*option);
  }
  return fill_from_file(command, nullptr);
}

NamedOptions fill_in_from_file(CLI::App& command, const CLI::App& others) {
  return fill_from_file(command, &others);
}

ModelOptions model_options_in(const nlohmann::ordered_json& object) {
  using Value = nlohmann::ordered_json;
  std::vector<ConfigEntry> entries;
  for (const auto& [key, value] : object.get_ref<const Value::object_t&>()) {
    if (value.is_null()) continue;
    ConfigEntry& entry = entries.emplace_back(ConfigEntry{key});
    for (const Value& one : value.is_array() ? value : Value::array({value})) {
      if (one.is_structured() || one.is_null())
        throw UsageError("{} must be a string, a number, a boolean or a list of them",
                         excerpt(key));
      entry.values.push_back(one.is_string() ? one.get<std::string>() : one.dump());
    }
  }
  return model_options_of(std::move(entries), "the body");
}

}  // namespace clickodds
