#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "proto/datasets/log_options.hpp"
#include "proto/datasets/sheet.hpp"

namespace clickodds {

/// A file, or standard input for `-`. Failures leave it to the caller to name the file.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// What messages call the file.
  static std::string name_of(const std::string& path) {
    return path == "-" ? "(standard input)" : path;
  }

  /// Null unless it is a Parquet file, and not a pipe. It reads nothing that `content` would miss.
  [[nodiscard]] std::unique_ptr<Sheet> as_parquet() const;

  /// Its content, decompressed if it is gzip or zstd. Call once; it expires with the file.
  /// `while_waiting` is called at once, and then now and again, while a pipe has nothing to read.
  ReadBytes content(std::function<void()> while_waiting = {});

  /// Before decompression.
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  std::size_t read(std::span<char> buffer);
  [[nodiscard]] bool readable(int within_ms) const;

  int descriptor_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace clickodds
