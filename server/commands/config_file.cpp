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

/// The bare word that starts at a place in the text. TOML counts columns in characters.
std::string_view word_at(std::string_view text, const toml::source_position& place) {
  for (std::size_t line = 1; line < place.line; ++line) text.remove_prefix(text.find('\n') + 1);
  for (std::size_t column = 1; column < place.column; ++column) {
    do {
      text.remove_prefix(1);
    } while ((text.front() & 0xC0) == 0x80);
  }
  return text.substr(0, text.find_first_of(" \t\r\n,]}#"));
}

std::vector<ConfigEntry> entries_of(const toml::table& table, const std::string& text,
                                    const std::string& path) {
  std::vector<ConfigEntry> entries;
  for (const auto& [name, node] : table) {
    ConfigEntry& entry = entries.emplace_back(ConfigEntry{std::string(name.str())});
    if (node.is_table()) {
      throw UsageError(
          "{}:{}: flags go at the top level or in [models.NAME], and not in a table such as [{}]",
          path, node.source().begin.line, entry.key);
    }
    const auto add = [&](const toml::node& one) {
      const std::string& value = entry.values.emplace_back(flag_value_of(one, entry.key, path));
      if (!one.is_number()) return;
      if (const std::string_view word = word_at(text, one.source().begin); word != value)
        entry.respelled = word;
    };
    if (const auto* array = node.as_array()) {
      for (const toml::node& one : *array) add(one);
    } else {
      add(node);
    }
  }
  return entries;
}

}  // namespace

ConfigFile read_config_file(const std::string& path) {
  const std::string text = read_text_file(path);
  toml::table table = parse_config(text, path);
  ConfigFile file;
  if (const toml::table* const models = table["models"].as_table()) {
    for (const auto& [name, node] : *models) {
      if (!node.is_table()) {
        throw UsageError("{}:{}: each model needs a table of its own, such as [models.NAME]", path,
                         node.source().begin.line);
      }
      file.models[std::string(name.str())] = entries_of(*node.as_table(), text, path);
    }
    table.erase("models");
  }
  file.flags = entries_of(table, text, path);
  return file;
}

}  // namespace clickodds
