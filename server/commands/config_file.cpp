#include "server/commands/config_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include "core/base/failure.hpp"
#include "proto/datasets/words.hpp"
#include "server/io/file.hpp"

namespace clickodds {
namespace {

/// Puts quotes around the value in a line of the text. False if it has some, or is an array.
bool quote_bare_value(std::string& text, std::size_t line_number) {
  std::size_t start = 0;
  for (std::size_t line = 1; line < line_number; ++line) start = text.find('\n', start) + 1;
  const std::string_view line =
      std::string_view(text).substr(start, text.find('\n', start) - start);
  const std::string_view setting = line.substr(0, line.find(" #"));
  const std::size_t equals = setting.find('=');
  if (equals == setting.npos) return false;
  const std::string_view value = trimmed(setting.substr(equals + 1));
  if (value.empty() || value.starts_with('[') || value.find_first_of("\"'#") != value.npos) {
    return false;
  }
  text.replace(value.data() - text.data(), value.size(), fmt::format("'{}'", value));
  return true;
}

toml::table parse_config(std::string text, const std::string& path) {
  for (;;) {
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      const std::size_t line = error.source().begin.line;
      if (quote_bare_value(text, line)) continue;
      throw UsageError("{}:{}: this is not TOML: {}", path, line, error.description());
    }
  }
}

std::string flag_value_of(const toml::node& node, const std::string& key, const std::string& path) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return fmt::to_string(whole->get());
  if (const auto* number = node.as_floating_point()) return fmt::to_string(number->get());
  if (const auto* on = node.as_boolean()) return fmt::to_string(on->get());
  throw UsageError("{}:{}: {} must be a string, a number, a boolean or an array of them", path,
                   node.source().begin.line, key);
}

void add_config_entries(const toml::table& table, const std::string& prefix,
                        const std::string& path, std::vector<ConfigEntry>& entries) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (const auto* inner = node.as_table()) {
      add_config_entries(*inner, key + '.', path, entries);
    } else if (const auto* array = node.as_array()) {
      ConfigEntry& entry = entries.emplace_back(ConfigEntry{key});
      for (const toml::node& one : *array) entry.values.push_back(flag_value_of(one, key, path));
    } else {
      entries.push_back({key, {flag_value_of(node, key, path)}});
    }
  }
}

}  // namespace

std::vector<ConfigEntry> read_config_file(const std::string& path) {
  std::vector<ConfigEntry> entries;
  add_config_entries(parse_config(read_text_file(path), path), "", path, entries);
  return entries;
}

}  // namespace clickodds
