#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace clickodds {

/// The slots that have changed since a copy of the weights was last brought up to date, so that
/// the cost of doing that follows what changed and not the size of the table.
class Changes {
 public:
  /// False until `restart`, and so for a model that no copy has been made of.
  [[nodiscard]] bool kept() const { return !marks_.empty(); }
  [[nodiscard]] std::span<const std::uint32_t> slots() const { return {slots_.data(), count_}; }

  /// Begins an empty list, for a table of this size.
  void restart(std::size_t table_size) {
    marks_.resize(table_size / 64 + 1);
    for (const std::uint32_t slot : slots()) marks_[slot / 64] = 0;
    count_ = 0;
  }

  /// A hash's slot is `hash >> shift`.
  void note(std::span<const std::uint32_t> hashes, std::uint32_t shift) {
    if (slots_.size() < count_ + hashes.size()) slots_.resize(2 * (count_ + hashes.size()));
    for (const std::uint32_t hash : hashes) __builtin_prefetch(&marks_[(hash >> shift) / 64], 1);
    std::uint32_t* end = slots_.data() + count_;
    for (std::uint64_t* const marks = marks_.data(); const std::uint32_t hash : hashes) {
      const std::uint32_t slot = hash >> shift;
      const std::uint64_t word = marks[slot / 64];
      marks[slot / 64] = word | std::uint64_t{1} << slot % 64;
      *end = slot;
      end += ~word >> slot % 64 & 1;  // Without a branch, which could not be predicted.
    }
    count_ = end - slots_.data();
  }

 private:
  std::vector<std::uint64_t> marks_;
  std::vector<std::uint32_t> slots_;
  std::size_t count_ = 0;
};

}  // namespace clickodds
