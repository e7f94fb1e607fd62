#include "server/input/lake_table.hpp"

#include <curl/curl.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>
#include <map>
#include <memory>

#include "core/base/failure.hpp"

namespace clickodds {
namespace {

using Path = std::filesystem::path;

[[noreturn]] void refuse_table(const Path& table, std::string_view what) {
  throw Failure(
      "{}: the folder is {}, so its files are not its rows. Export the rows with the table's "
      "engine, as in COPY (SELECT * FROM the_table) TO 'log.parquet'",
      table.string(), what);
}

/// The names in a folder that end so. None if it cannot be listed.
std::vector<std::string> names_ending(const Path& folder, std::string_view ending) {
  std::vector<std::string> names;
  std::error_code unreadable;
  for (const Path& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (entry.string().ends_with(ending)) names.push_back(entry.filename());
  }
  return names;
}

bool is_folder(const Path& path) {
  std::error_code unreadable;
  return is_directory(path, unreadable);
}

std::string path_in_action(const nlohmann::json& action) {
  const std::string uri = action.at("path");
  const std::unique_ptr<char, decltype(&curl_free)> decoded(
      curl_easy_unescape(nullptr, uri.c_str(), 0, nullptr), curl_free);
  return decoded ? decoded.get() : uri;
}

/// Replays the commits, and returns the files that are left, in the order that they were added.
std::map<std::size_t, std::string> replay_delta_log(const Path& table) {
  struct Added {
    std::size_t order;
    bool has_deleted_rows;
  };
  std::map<std::string, Added> live;
  std::size_t actions = 0;
  const auto commit = [&](std::size_t n) {
    return table / fmt::format("_delta_log/{:020}.json", n);
  };
  std::size_t version = 0;
  for (; exists(commit(version)); ++version) {
    std::ifstream lines(commit(version));
    const std::size_t first = actions;
    for (nlohmann::json action; lines >> std::ws && !lines.eof(); ++actions) {
      lines >> action;
      if (action.contains("add")) {
        const nlohmann::json& add = action["add"];
        live[path_in_action(add)] = {actions,
                                     !add.value("deletionVector", nlohmann::json()).is_null()};
      } else if (action.contains("remove")) {
        // A commit that deletes some of a file's rows removes it and adds it again, in any order.
        const auto file = live.find(path_in_action(action["remove"]));
        if (file != live.end() && file->second.order < first) live.erase(file);
      } else if (action["metaData"]["configuration"]["delta.columnMapping.mode"].is_string() &&
                 action["metaData"]["configuration"]["delta.columnMapping.mode"] != "none") {
        refuse_table(table, "a Delta table with column mapping");
      }
    }
  }
  const auto is_later = [&](const std::string& name) {
    return name >= fmt::format("{:020}", version) && name < "A";
  };
  if (version == 0 || std::ranges::any_of(names_ending(table / "_delta_log", ".json"), is_later)) {
    refuse_table(table, "a Delta table whose log lacks some of its commits");
  }
  std::map<std::size_t, std::string> files;
  for (const auto& [path, added] : live) {
    if (added.has_deleted_rows) refuse_table(table, "a Delta table with deletion vectors");
    if (path.find(":/") != path.npos || path.starts_with('/')) {
      refuse_table(table, "a Delta table that has files elsewhere");
    }
    files[added.order] = path;
  }
  return files;
}

/// The live files of the table that lie in `folder`, which is at `within` in it.
std::vector<std::string> delta_files(const Path& table, const Path& within, const Path& folder) {
  std::vector<std::string> files;
  try {
    for (const auto& [order, path] : replay_delta_log(table)) {
      const Path rest = Path(path).lexically_relative(within);
      if (!rest.empty() && *rest.begin() != "..") files.push_back(folder / rest);
    }
  } catch (const nlohmann::json::exception&) {
    refuse_table(table, "a Delta table whose log is damaged");
  }
  return files;
}

}  // namespace

std::optional<std::vector<std::string>> files_in_table(const Path& folder) {
  const Path whole = canonical(folder);
  for (Path table = whole; table.has_relative_path(); table = table.parent_path()) {
    const Path within = whole.lexically_relative(table);
    if (is_folder(table / "_delta_log")) return delta_files(table, within, folder);
    if (is_folder(table / ".hoodie")) refuse_table(table, "a Hudi table");
    if ((table == whole || *within.begin() == "data") &&
        !(names_ending(table / "metadata", "metadata.json").empty() &&
          names_ending(table / "metadata", ".avro").empty())) {
      refuse_table(table, "an Iceberg table");
    }
  }
  return std::nullopt;
}

}  // namespace clickodds
