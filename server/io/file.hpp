#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace clickodds {

/// An open file. Every error is a Failure that names the path and the cause.
class File {
 public:
  static constexpr unsigned owner_only = 0600;

  /// `flags` and `mode` are those of open(2).
  File(std::filesystem::path path, int flags, unsigned mode = 0666);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// Fills `out`, unless the file ends first. Returns the number of bytes read.
  std::size_t read(std::span<char> out);
  /// Fills `out` from that place, without moving the file's position.
  void read_at(std::uint64_t offset, std::span<char> out) const;
  std::string read_rest();
  /// The last so many bytes, or all if there are fewer.
  [[nodiscard]] std::string read_tail(std::size_t bytes) const;
  void write(std::string_view bytes);
  /// Returns once the contents are on the disk. For a directory, those are its names.
  void sync();
  void truncate(std::uint64_t size);
  /// Takes a lock that ends with this object or the process. False when another holds it.
  bool try_lock();

 private:
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path path_;
  int descriptor_;
};

/// A whole file, less a byte order mark.
std::string read_text_file(const std::string& path);

}  // namespace clickodds
