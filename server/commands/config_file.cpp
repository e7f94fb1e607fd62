#include "server/commands/config_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include "core/base/failure.hpp"
#include "server/io/file.hpp"

namespace clickodds {
namespace {

toml::table parse_config(const std::string& text, const std::string& path) try {
  return toml::parse(text);
} catch (const toml::parse_error& error) {
  throw UsageError("{}:{}: this is not TOML: {}. Put texts and durations in quotes, as in \"10m\"",
                   path, error.source().begin.line, error.description());
}

std::string flag_value_of(const toml::node& node, const std::string& key, const std::string& path) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return fmt::to_string(whole->get());
  if (const auto* number = node.as_floating_point()) return fmt::to_string(number->get());
  if (const auto* on = node.as_boolean()) return fmt::to_string(on->get());
  throw UsageError("{}:{}: {} must be a string, a number, a boolean or an array of them", path,
                   node.source().begin.line, key);
}

}  // namespace

std::vector<ConfigEntry> read_config_file(const std::string& path) {
  std::vector<ConfigEntry> entries;
  for (const toml::table table = parse_config(read_text_file(path), path);
       const auto& [name, node] : table) {
    ConfigEntry& entry = entries.emplace_back(ConfigEntry{std::string(name.str())});
    if (node.is_table()) {
      throw UsageError("{}:{}: flags go at the top level, and not in a table such as [{}]", path,
                       node.source().begin.line, entry.key);
    }
    if (const auto* array = node.as_array()) {
      for (const toml::node& one : *array)
        entry.values.push_back(flag_value_of(one, entry.key, path));
    } else {
      entry.values.push_back(flag_value_of(node, entry.key, path));
    }
  }
  return entries;
}

}  // namespace clickodds
