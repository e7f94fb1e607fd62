#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/huge_array.hpp"
#include "server/io/temporary_file.hpp"

namespace clickodds {

/// Holds blocks of bytes: as many as fit in its memory, and the rest in a nameless file under
/// TMPDIR. For one thread. It throws Failure when the file cannot be used.
class BlockPool {
 public:
  static constexpr std::size_t block_bytes = 64 << 10;
  using Slot = std::uint64_t;  ///< Those in memory come first.

  explicit BlockPool(std::size_t memory_bytes);

  Slot store(std::string_view block);
  void read(Slot slot, std::size_t from, std::span<char> out) const;
  void free(Slot slot);

  [[nodiscard]] std::size_t bytes_in_memory() const { return in_memory_.used() * block_bytes; }
  [[nodiscard]] std::size_t bytes_on_disk() const { return on_disk_.used() * block_bytes; }

 private:
  /// Hands out numbers from 0 on, and again those that are given back.
  struct Numbers {
    Slot end = 0;
    std::vector<Slot> spare;

    [[nodiscard]] std::size_t used() const { return end - spare.size(); }
    Slot take();
  };

  std::size_t memory_slots_;
  HugeArray<char> memory_;
  TemporaryFile file_;
  Numbers in_memory_;
  Numbers on_disk_;
};

/// Bytes that are added at one end and dropped at the other, and can be read anywhere between.
class ByteQueue {
 public:
  /// The pool must outlive it.
  explicit ByteQueue(BlockPool& pool) : pool_(pool) {}
  ByteQueue(const ByteQueue&) = delete;
  ByteQueue& operator=(const ByteQueue&) = delete;
  ~ByteQueue() { drop_before(end()); }

  /// The position of the next byte that is added.
  [[nodiscard]] std::uint64_t end() const {
    return (dropped_ + slots_.size()) * BlockPool::block_bytes + open_.size();
  }
  void append(std::string_view bytes);
  /// Replaces the content of `out`.
  void read(std::uint64_t position, std::size_t size, std::string& out) const;
  void drop_before(std::uint64_t position);

 private:
  BlockPool& pool_;
  std::uint64_t dropped_ = 0;  ///< Blocks.
  std::deque<BlockPool::Slot> slots_;
  std::string open_;  ///< The last block, which is not full.
};

}  // namespace clickodds
