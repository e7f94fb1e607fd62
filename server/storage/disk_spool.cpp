#include "server/storage/disk_spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/base/hash.hpp"
#include "proto/formats/layout.hpp"

namespace clickodds {

void DiskSpool::push(ExampleList chunk) {
  if (in_memory_ + chunk.bytes() > room_) {
    try {
      chunks_.emplace_back(write(chunk));
      return;
    } catch (const Failure& failure) {
      file_.reset();
      failures_("impressions wait in memory beyond --join-memory: {}", failure.what());
    }
  }
  in_memory_ += chunk.bytes();
  chunks_.emplace_back(std::in_place_type<ExampleList>, chunk);  // A copy has no spare capacity.
}

ExampleList DiskSpool::pop() {
  ExampleList chunk;
  if (auto* extent = std::get_if<Extent>(&chunks_.front())) {
    chunk = extent->read();
  } else {
    chunk = std::get<ExampleList>(std::move(chunks_.front()));
    in_memory_ -= chunk.bytes();
  }
  chunks_.pop_front();
  return chunk;
}

void DiskSpool::for_each(const Visit& visit) const {
  for (const auto& chunk : chunks_) {
    if (const auto* extent = std::get_if<Extent>(&chunk)) {
      visit(extent->read());
    } else {
      visit(std::get<ExampleList>(chunk));
    }
  }
}

DiskSpool::Extent DiskSpool::write(const ExampleList& chunk) {
  constexpr std::uint64_t max_file_bytes = 1 << 30;
  std::shared_ptr<File> file = file_.lock();
  if (!file || file_bytes_ >= max_file_bytes) {
    // Several models' spools may make a file at once.
    const auto path = directory_ / fmt::format("clickodds-spool-{}-{}", ::getpid(), ::gettid());
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
    file_ = file = std::make_shared<File>(path, O_RDWR | O_CREAT | O_EXCL, File::owner_only);
    std::filesystem::remove(path, ignored);
    file_bytes_ = 0;
  }
  std::string bytes;
  Writer{bytes}(chunk);
  file->write(bytes);
  file_bytes_ += bytes.size();
  return {file, file_bytes_ - bytes.size(), bytes.size(), hash_text(bytes)};
}

ExampleList DiskSpool::Extent::read() const {
  std::string bytes(size, '\0');
  file->read_at(offset, bytes);
  if (hash_text(bytes) != checksum) throw Failure("the disk has changed waiting impressions");
  return Reader(bytes).take<ExampleList>();
}

}  // namespace clickodds
