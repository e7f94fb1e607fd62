#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "server/io/file.hpp"

namespace clickodds {

/// A command's buffered output, which appears whole at `commit` or not at all. `-` is standard
/// output; that, a pipe and a device are written as it goes. Make it before the long work, so
/// that a bad path is reported at once.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  void flush();

  std::filesystem::path path_;
  std::filesystem::path temporary_;  ///< Empty when there is none.
  std::optional<File> file_;         ///< Empty for standard output.
  std::string buffer_;
};

}  // namespace clickodds
