#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clickodds {

/// All that a Store does to the disk, so that a test can fail any step or lose what was not
/// synced. Every call may throw Failure.
class Directory {
 public:
  struct Entry {
    std::string name;
    std::uint64_t bytes;
    double modified;  ///< Unix seconds.
  };

  class Handle {
   public:
    virtual ~Handle() = default;
    /// Fills `out`, unless the file ends first. Returns the number of bytes read.
    virtual std::size_t read(std::span<char> out) = 0;
    /// The last so many bytes, or all if there are fewer.
    virtual std::string tail(std::size_t bytes) = 0;
    virtual void append(std::string_view bytes) = 0;
    virtual void truncate(std::uint64_t size) = 0;
    virtual void sync() = 0;
  };

  virtual ~Directory() = default;

  /// For messages.
  [[nodiscard]] virtual std::string path() const = 0;
  virtual std::vector<Entry> list() = 0;
  virtual std::unique_ptr<Handle> open(const std::string& name) = 0;
  /// Empties the file if there is one.
  virtual std::unique_ptr<Handle> create(const std::string& name) = 0;
  virtual void rename(const std::string& from, const std::string& to) = 0;
  /// It is no error if there is no such file.
  virtual void remove(const std::string& name) = 0;
  /// Makes the names durable.
  virtual void sync() = 0;
};

/// A real directory, made if need be, and locked against other daemons while the result lives.
std::unique_ptr<Directory> lock_directory(const std::string& path);

}  // namespace clickodds
