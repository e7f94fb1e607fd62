#pragma once

#include <string>
#include <vector>

namespace clickodds {

struct ConfigEntry {
  std::string key;                  ///< With a dot after each table that it is in.
  std::vector<std::string> values;  ///< As they would be written after a flag.
};

/// Reads a TOML file, in which a text without `#` may also go unquoted, as in `join-window = 10m`.
/// Throws UsageError, naming the line, for anything else.
std::vector<ConfigEntry> read_config_file(const std::string& path);

}  // namespace clickodds
