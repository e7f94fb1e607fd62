#include "server/input/input_paths.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "core/base/failure.hpp"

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

}  // namespace clickodds
