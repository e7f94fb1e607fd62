#include "server/io/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/base/failure.hpp"

namespace clickodds {

File::File(std::filesystem::path path, int flags, unsigned mode)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  if (descriptor_ < 0) fail((flags & O_CREAT) != 0 ? "create" : "open");
}

File::~File() {
  ::close(descriptor_);
}

std::size_t File::read(std::span<char> out) {
  std::size_t done = 0;
  while (done < out.size()) {
    const ssize_t count = ::read(descriptor_, &out[done], out.size() - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail("read");
    if (count > 0) done += count;
  }
  return done;
}

void File::read_at(std::uint64_t offset, std::span<char> out) const {
  for (std::size_t done = 0; done < out.size();) {
    const auto at = static_cast<off_t>(offset + done);
    const ssize_t count = ::pread(descriptor_, &out[done], out.size() - done, at);
    if (count == 0) throw Failure("{} ends early", path_.string());
    if (count < 0 && errno != EINTR) fail("read");
    if (count > 0) done += count;
  }
}

std::string File::read_rest() {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail("read");
  std::string bytes;
  for (std::size_t step = status.st_size + 1;; step = 1 << 16) {
    const std::size_t done = bytes.size();
    bytes.resize(done + step);
    bytes.resize(done + read(std::span(bytes).subspan(done)));
    if (bytes.size() < done + step) return bytes;
  }
}

std::string File::read_tail(std::size_t bytes) const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail("read");
  const auto size = static_cast<std::uint64_t>(status.st_size);
  std::string tail(std::min<std::uint64_t>(bytes, size), '\0');
  read_at(size - tail.size(), tail);
  return tail;
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail("write");
    if (count > 0) bytes.remove_prefix(count);
  }
}

void File::sync() {
  if (::fsync(descriptor_) != 0) fail("sync");
}

void File::truncate(std::uint64_t size) {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail("truncate");
}

bool File::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail("lock");
  return false;
}

void File::fail(std::string_view action) const {
  const std::string cause = std::generic_category().message(errno);
  throw Failure("cannot {} {}: {}", action, path_.string(), cause);
}

std::string read_text_file(const std::string& path) {
  std::string text = File(path, O_RDONLY).read_rest();
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

}  // namespace clickodds
