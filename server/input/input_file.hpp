#pragma once

#include <cstdint>
#include <string>

#include "proto/datasets/log_options.hpp"

namespace clickodds {

/// A file, or standard input for `-`. Failures leave it to the caller to name the file.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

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
