#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace clickodds {

/// A table of a data lake keeps files whose rows it no longer has. If the folder is a Delta table
/// or lies in one, the result is the files under it that the table's log lists, oldest first.
/// Throws Failure, with advice, for a table whose rows only its own engine can tell.
std::optional<std::vector<std::string>> files_in_table(const std::filesystem::path& folder);

}  // namespace clickodds
