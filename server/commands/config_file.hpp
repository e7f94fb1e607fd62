#pragma once

#include <string>
#include <vector>

namespace clickodds {

struct ConfigEntry {
  std::string key;
  std::vector<std::string> values;  ///< As they would be written after a flag.
  std::string respelled;  ///< A number as it was written, such as `1.10`, if its value is not.
};

/// Reads a TOML file without tables. Throws UsageError, naming the line, for anything else.
std::vector<ConfigEntry> read_config_file(const std::string& path);

}  // namespace clickodds
