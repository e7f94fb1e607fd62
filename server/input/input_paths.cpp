#include "server/input/input_paths.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <map>
#include <set>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "server/input/lake_table.hpp"
#include "server/io/console.hpp"

namespace clickodds {
namespace {

/// Those of Spark and Hive start so, and those of Athena, Redshift and EMR end so.
bool is_sidecar(std::string_view name) {
  constexpr std::array<std::string_view, 5> endings = {".metadata", ".crc", "manifest",
                                                       "-manifest.csv", "_$folder$"};
  return name.starts_with('_') || name.starts_with('.') ||
         std::ranges::any_of(endings, [&](auto ending) { return name.ends_with(ending); });
}

void add_data_files(const std::filesystem::path& folder, std::vector<std::string>& files) {
  if (const auto listed = files_in_table(folder)) {
    files.insert(files.end(), listed->begin(), listed->end());
    return;
  }
  std::vector<std::filesystem::path> entries(std::filesystem::directory_iterator(folder), {});
  // Parts are numbered in order of time, and part 10 follows part 9.
  std::ranges::sort(entries, [](auto& a, auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  for (const std::filesystem::path& entry : entries) {
    if (is_sidecar(entry.filename().string())) continue;
    if (is_directory(entry)) {
      add_data_files(entry, files);
    } else {
      files.push_back(entry.string());
    }
  }
}

}  // namespace

std::vector<std::string> files_under(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code error;
    if (path == "-" || !std::filesystem::is_directory(path, error)) {
      if (error) throw Failure("{}: cannot open it: {}", path, error.message());
      files.push_back(path);
      continue;
    }
    const std::size_t before = files.size();
    add_data_files(path, files);
    if (files.size() == before) throw Failure("{}: the folder has no data files", path);
  }
  return files;
}

void note_partitions(const std::vector<std::string>& files) {
  std::map<std::string, std::set<std::string>> folders;  // By field.
  for (const std::string& file : files) {
    for (const std::string folder : std::filesystem::path(file).parent_path()) {
      if (const std::size_t sign = folder.find('='); sign != folder.npos)
        folders[folder.substr(0, sign)].insert(folder);
    }
  }
  for (const auto& [field, names] : folders) {
    if (names.size() < 2) continue;
    tell(fmt::format(
        "note: the folders are partitions by {}, which is a field only if the files have it too",
        excerpt(field)));
  }
}

}  // namespace clickodds
