#include "server/io/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "core/base/failure.hpp"

namespace clickodds {

OutputFile::OutputFile(const std::string& path) : path_(path) {
  namespace fs = std::filesystem;
  if (path == "-") return;
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    file_.emplace(path_, O_WRONLY);
    return;
  }
  if (fs::exists(status)) path_ = fs::canonical(path_);  // A link stays a link.
  if (const fs::path folder = fs::absolute(path_).parent_path(); !fs::is_directory(folder)) {
    throw Failure("cannot write {}: there is no directory {}", path, folder.string());
  }
  temporary_ = fmt::format("{}.{}.tmp", path_.string(), ::getpid());
  file_.emplace(temporary_, O_WRONLY | O_CREAT | O_TRUNC);
  if (fs::exists(status)) fs::permissions(temporary_, status.permissions(), ignored);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  constexpr std::size_t worth_writing = 64 << 10;
  buffer_ += bytes;
  if (buffer_.size() >= worth_writing) flush();
}

void OutputFile::flush() {
  if (file_) {
    file_->write(buffer_);
  } else if (std::fwrite(buffer_.data(), 1, buffer_.size(), stdout) != buffer_.size()) {
    throw Failure("cannot write to standard output: {}", std::generic_category().message(errno));
  }
  buffer_.clear();
}

void OutputFile::commit() {
  flush();
  if (temporary_.empty()) return;
  file_->sync();
  std::filesystem::rename(temporary_, path_);
  temporary_.clear();
}

}  // namespace clickodds
