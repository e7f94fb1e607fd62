#pragma once

#include <string>
#include <vector>

namespace clickodds {

struct ConfigEntry {
  std::string key;
  std::vector<std::string> values;  ///< As they would be written after a flag.
};

/// Reads a TOML file without tables. Throws UsageError, naming the line, for anything else.
std::vector<ConfigEntry> read_config_file(const std::string& path);

}  // namespace clickodds
