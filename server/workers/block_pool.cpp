#include "server/workers/block_pool.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace clickodds {

BlockPool::Slot BlockPool::Numbers::take() {
  if (spare.empty()) return end++;
  const Slot slot = spare.back();
  spare.pop_back();
  return slot;
}

// The file is opened now, so that a TMPDIR that cannot be used shows before the first busy hour.
BlockPool::BlockPool(std::size_t memory_bytes)
    : memory_slots_(memory_bytes / block_bytes), file_(open_temporary_file()) {
  if (memory_slots_ > 0) memory_ = HugeArray<char>(memory_slots_ * block_bytes);
}

BlockPool::Slot BlockPool::store(std::string_view block) {
  if (in_memory_.used() < memory_slots_) {
    const Slot slot = in_memory_.take();
    block.copy(&memory_[slot * block_bytes], block_bytes);
    return slot;
  }
  const Slot slot = on_disk_.take();
  errno = ENOSPC;  // For a write that is cut short.
  const auto at = static_cast<off_t>(slot * block_bytes);
  check_temporary(::pwrite(fileno(file_.get()), block.data(), block_bytes, at) == block_bytes);
  return memory_slots_ + slot;
}

void BlockPool::read(Slot slot, std::size_t from, std::span<char> out) const {
  if (slot < memory_slots_) {
    std::copy_n(&memory_[slot * block_bytes + from], out.size(), out.data());
    return;
  }
  errno = EIO;
  const auto at = static_cast<off_t>((slot - memory_slots_) * block_bytes + from);
  check_temporary(::pread(fileno(file_.get()), out.data(), out.size(), at) == std::ssize(out));
}

void BlockPool::free(Slot slot) {
  if (slot < memory_slots_) return in_memory_.spare.push_back(slot);
  on_disk_.spare.push_back(slot - memory_slots_);
  if (on_disk_.used() == 0 && ::ftruncate(fileno(file_.get()), 0) == 0) on_disk_ = {};
}

void ByteQueue::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, BlockPool::block_bytes - open_.size());
    open_ += part;
    bytes.remove_prefix(part.size());
    if (open_.size() < BlockPool::block_bytes) return;
    slots_.push_back(pool_.store(open_));
    open_.clear();
  }
}

void ByteQueue::read(std::uint64_t position, std::size_t size, std::string& out) const {
  out.resize(size);
  for (std::span<char> rest = out; !rest.empty();) {
    const std::size_t block = position / BlockPool::block_bytes - dropped_;
    const std::size_t from = position % BlockPool::block_bytes;
    const std::span part = rest.first(std::min(rest.size(), BlockPool::block_bytes - from));
    if (block < slots_.size()) {
      pool_.read(slots_[block], from, part);
    } else {
      open_.copy(part.data(), part.size(), from);
    }
    position += part.size();
    rest = rest.subspan(part.size());
  }
}

void ByteQueue::drop_before(std::uint64_t position) {
  for (; dropped_ < position / BlockPool::block_bytes; ++dropped_) {
    pool_.free(slots_.front());
    slots_.pop_front();
  }
}

}  // namespace clickodds
