#pragma once

#include <cstdint>
#include <string>

#include "proto/logs/log_options.hpp"

namespace clickodds {

/// A file, or standard input for `-`. Failures leave it to the caller to name the file.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// Its content, decompressed if it is gzip or zstd. Call once; it expires with the file.
  /// `before_wait` is called whenever a read is about to wait for the writer of a pipe.
  ReadBytes content(std::function<void()> before_wait = {});

  /// Before decompression.
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  std::size_t read(std::span<char> buffer);
  [[nodiscard]] bool readable() const;

  int descriptor_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace clickodds
