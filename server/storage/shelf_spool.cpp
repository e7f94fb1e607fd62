#include "server/storage/shelf_spool.hpp"

#include "core/base/hash.hpp"
#include "proto/formats/layout.hpp"
#include "proto/formats/model_file.hpp"
#include "server/storage/catalog.hpp"

namespace clickodds {

/// It begins past any files that are there, since a checkpoint may still refer to those.
ShelfSpool::ShelfSpool(Directory& directory, std::size_t queue, std::uint64_t lowest)
    : directory_(directory),
      queue_(queue),
      synced_end_(std::max(lowest, Catalog::newest(Catalog::of(directory).waiting[queue]) + 1)) {
  shelf_ = {synced_end_, synced_end_};
}

bool ShelfSpool::empty() const {
  const std::scoped_lock lock(mutex_);
  return shelf_.first == shelf_.end && unwritten_.empty();
}

void ShelfSpool::push(ExampleList chunk) {
  const std::scoped_lock lock(mutex_);
  unwritten_.push_back(std::move(chunk));
  try {
    write_unwritten();
  } catch (const Failure& failure) {
    failures_("impressions wait in memory for their conversions: {}", failure.what());
  }
}

ExampleList ShelfSpool::pop() {
  const std::scoped_lock lock(mutex_);
  ExampleList chunk;
  if (shelf_.first < shelf_.end) {
    chunk = read(shelf_.first);
    ++shelf_.first;
    shelf_.checksums.pop_front();
  } else {
    chunk = std::move(unwritten_.front());
    unwritten_.pop_front();
  }
  return chunk;
}

void ShelfSpool::for_each(const Visit& visit) const {
  const std::scoped_lock lock(mutex_);
  for (std::uint64_t number = shelf_.first; number < shelf_.end; ++number) visit(read(number));
  for (const ExampleList& chunk : unwritten_) visit(chunk);
}

std::unique_ptr<Spool> ShelfSpool::another() const {
  const std::scoped_lock lock(mutex_);
  return std::make_unique<ShelfSpool>(directory_, queue_, shelf_.end);
}

std::optional<Shelf> ShelfSpool::shelve() {
  const std::scoped_lock lock(mutex_);
  write_unwritten();
  const std::uint64_t begin = std::max(synced_end_, shelf_.first);
  for (auto number = begin; number < shelf_.end; ++number)
    directory_.open(waiting_name(queue_, number))->sync();
  if (begin < shelf_.end) directory_.sync();
  synced_end_ = shelf_.end;
  return shelf_;
}

bool ShelfSpool::resume(const Shelf& shelf) {
  const Catalog::Files files = Catalog::of(directory_).waiting[queue_];
  for (std::uint64_t number = shelf.first; number < shelf.end; ++number) {
    if (!files.contains(number)) return false;
  }
  if (shelf.first > shelf.end) return false;
  shelf_ = shelf;
  synced_end_ = shelf.end;
  for (std::uint64_t number = shelf.first; number < shelf.end; ++number) {
    if (shelf_.checksums.size() <= number - shelf.first)
      shelf_.checksums.push_back(checksum_of(number));
    verify(number);
  }
  return true;
}

/// The last frame's checksum is chained through all the frames, so it stands for the whole file.
std::uint64_t ShelfSpool::checksum_of(std::uint64_t number) const {
  return hash_text(directory_.open(waiting_name(queue_, number))->tail(sizeof(std::uint64_t)));
}

void ShelfSpool::verify(std::uint64_t number) const {
  if (checksum_of(number) != shelf_.checksums[number - shelf_.first])
    refuse(number, "it is not the file that was written under that name");
}

void ShelfSpool::write_unwritten() {
  for (; !unwritten_.empty(); unwritten_.pop_front(), ++shelf_.end) {
    const auto file = directory_.create(waiting_name(queue_, shelf_.end));
    write_framed(
        waiting_format, [&](std::string_view bytes) { file->append(bytes); },
        [&](Writer& out) { out(unwritten_.front()); });
    shelf_.checksums.push_back(checksum_of(shelf_.end));
  }
}

ExampleList ShelfSpool::read(std::uint64_t number) const try {
  verify(number);
  const auto file = directory_.open(waiting_name(queue_, number));
  ExampleList chunk;
  read_framed(
      waiting_format, [&](std::span<char> out) { return file->read(out); },
      [&](Reader& in, std::uint32_t) { in(chunk); });
  return chunk;
} catch (const Damage& damage) {
  refuse(number, damage.what());
}

void ShelfSpool::refuse(std::uint64_t number, std::string_view flaw) const {
  throw Failure(
      "{}/{} is damaged: {}. Restore it from a backup. Or, to give up the impressions that wait "
      "for their conversions, start with --model, the newest checkpoint and an empty --data-dir",
      directory_.path(), waiting_name(queue_, number), flaw);
}

}  // namespace clickodds
