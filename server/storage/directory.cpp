#include "server/storage/directory.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "core/base/failure.hpp"
#include "server/io/file.hpp"

namespace clickodds {
namespace {

namespace fs = std::filesystem;

void check_step(const std::error_code& error, std::string_view action, const fs::path& path) {
  if (error) throw Failure("cannot {} {}: {}", action, path.string(), error.message());
}

/// Makes the missing parts of a path durable, since acknowledged events will hang from them.
fs::path made_durably(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return path;
  const fs::path parent = fs::absolute(path).parent_path();
  made_durably(parent);
  if (::mkdir(path.c_str(), S_IRWXU) != 0) {
    const std::string cause = std::generic_category().message(errno);
    if (!fs::is_directory(path, error)) {
      throw Failure("cannot create the directory {}: {}. Give another --data-dir", path.string(),
                    cause);
    }
  }
  File(parent, O_RDONLY).sync();
  return path;
}

class DiskHandle final : public Directory::Handle {
 public:
  DiskHandle(const fs::path& path, int flags) : file_(path, flags, File::owner_only) {}

  std::size_t read(std::span<char> out) override { return file_.read(out); }
  std::string tail(std::size_t bytes) override { return file_.read_tail(bytes); }
  void append(std::string_view bytes) override { file_.write(bytes); }
  void truncate(std::uint64_t size) override { file_.truncate(size); }
  void sync() override { file_.sync(); }

 private:
  File file_;
};

class DiskDirectory final : public Directory {
 public:
  explicit DiskDirectory(const fs::path& path)
      : path_(made_durably(path)),
        self_(path, O_RDONLY),
        lock_(path / "LOCK", O_RDWR | O_CREAT, File::owner_only) {
    if (!lock_.try_lock()) throw Failure("{} is in use by another clickodds", path.string());
  }

  [[nodiscard]] std::string path() const override { return path_; }

  std::vector<Entry> list() override {
    std::error_code error;
    std::vector<Entry> entries;
    for (fs::directory_iterator at(path_, error), end; !error && at != end; at.increment(error)) {
      struct stat status{};
      if (::stat(at->path().c_str(), &status) != 0) continue;  // Deleted just now.
      entries.push_back({at->path().filename(), static_cast<std::uint64_t>(status.st_size),
                         static_cast<double>(status.st_mtime)});
    }
    check_step(error, "list", path_);
    return entries;
  }

  std::unique_ptr<Handle> open(const std::string& name) override {
    return std::make_unique<DiskHandle>(path_ / name, O_RDWR);
  }

  std::unique_ptr<Handle> create(const std::string& name) override {
    return std::make_unique<DiskHandle>(path_ / name, O_WRONLY | O_CREAT | O_TRUNC);
  }

  void rename(const std::string& from, const std::string& to) override {
    std::error_code error;
    fs::rename(path_ / from, path_ / to, error);
    check_step(error, "rename", path_ / from);
  }

  void remove(const std::string& name) override {
    std::error_code error;
    fs::remove(path_ / name, error);
    check_step(error, "delete", path_ / name);
  }

  void sync() override { self_.sync(); }

 private:
  fs::path path_;
  File self_;
  File lock_;
};

}  // namespace

std::unique_ptr<Directory> lock_directory(const std::string& path) {
  return std::make_unique<DiskDirectory>(path);
}

}  // namespace clickodds
