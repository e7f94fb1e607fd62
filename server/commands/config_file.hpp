#pragma once

#include <map>
#include <string>
#include <vector>

namespace clickodds {

struct ConfigEntry {
  std::string key;
  std::vector<std::string> values;  ///< As they would be written after a flag.
  std::string respelled;  ///< A number as it was written, such as `1.10`, if its value is not.
};

struct ConfigFile {
  std::vector<ConfigEntry> flags;
  std::map<std::string, std::vector<ConfigEntry>> models;  ///< The tables `[models.NAME]`.
};

/// Reads a TOML file that has no other tables. Throws UsageError, naming the line, if it is not.
ConfigFile read_config_file(const std::string& path);

}  // namespace clickodds
