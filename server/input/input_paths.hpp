#pragma once

#include <string>
#include <vector>

namespace clickodds {

/// The files that these paths stand for, in order. A folder stands for the data files under it, at
/// any depth, and not for the markers, checksums and manifests that warehouses leave beside them.
/// In a table that has a log, that says which they are.
/// Throws Failure for a path that is missing, or a folder that has none.
std::vector<std::string> files_under(const std::vector<std::string>& paths);

/// Says so if the files lie in partitions, such as `site=a` and `site=b`, whose field they lack.
void note_partitions(const std::vector<std::string>& files);

}  // namespace clickodds
