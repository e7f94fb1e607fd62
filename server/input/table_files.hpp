#pragma once

#include <string>
#include <vector>

#include "proto/datasets/table_reader.hpp"

namespace clickodds {

/// Reads files and folders of count tables or reports, stored in any way that a log may be a sheet.
void read_table_files(const std::vector<std::string>& paths, const LogOptions& options,
                      TableReader& reader);

/// Whether the first of the files has a column for displays or for clicks, and none for a label.
/// A pipe cannot be read twice, and is taken to have a log.
bool holds_reports(const std::vector<std::string>& paths, const LogOptions& options);

}  // namespace clickodds
