#include "server/input/input_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "core/base/failure.hpp"
#include "proto/datasets/encoding.hpp"
#include "server/input/decompress.hpp"
#include "server/input/parquet_sheet.hpp"

namespace clickodds {
namespace {

/// Text may start with such letters too, as a header that has PARENT does.
bool ends_with_signature(int descriptor, std::string_view signature) {
  struct stat status{};
  std::string end(signature.size(), 0);
  return fstat(descriptor, &status) == 0 &&
         pread(descriptor, end.data(), end.size(), status.st_size - std::ssize(end)) > 0 &&
         end == signature;
}

}  // namespace

InputFile::InputFile(const std::string& path)
    : descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) throw Failure("cannot open it: {}", std::generic_category().message(errno));
}

InputFile::~InputFile() {
  close(descriptor_);
}

std::unique_ptr<Sheet> InputFile::as_parquet() const {
  std::array<char, 5> start{};
  if (pread(descriptor_, start.data(), start.size(), 0) < 0) return nullptr;
  const std::string_view signature(start.data(), start.size());
  if (signature.starts_with("PARE") && ends_with_signature(descriptor_, "PARE")) {
    throw Failure("the Parquet file is encrypted: export it again without encryption");
  }
  if (signature != parquet_signature) return nullptr;
#if CLICKODDS_PARQUET
  return open_parquet(dup(descriptor_));
#else
  throw Failure("the file is Parquet, and this program was built without CLICKODDS_PARQUET");
#endif
}

ReadBytes InputFile::content(std::function<void()> while_waiting) {
  return decompressed([this, while_waiting = std::move(while_waiting)](std::span<char> buffer) {
    constexpr int pause_ms = 100;
    for (int wait = 0; while_waiting && !readable(wait); wait = pause_ms) while_waiting();
    return read(buffer);
  });
}

bool InputFile::readable(int within_ms) const {
  pollfd wanted{.fd = descriptor_, .events = POLLIN};
  return poll(&wanted, 1, within_ms) > 0;
}

std::size_t InputFile::read(std::span<char> buffer) {
  ssize_t count = 0;
  while ((count = ::read(descriptor_, buffer.data(), buffer.size())) < 0) {
    if (errno != EINTR) throw Failure("cannot read it: {}", std::generic_category().message(errno));
  }
  bytes_read_ += count;
  return count;
}

}  // namespace clickodds
