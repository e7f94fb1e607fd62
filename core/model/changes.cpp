#include "core/model/changes.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/base/cloned.hpp"

namespace clickodds {

/// Calls `visit` with the index of each block's first word.
void Changes::for_each_marked_block(auto visit) const {
  for (std::size_t first = 0; first < blocks_.size(); first += sizeof(std::uint64_t)) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, &blocks_[first], sizeof eight);
    for (; eight != 0; eight &= eight - 1)
      visit((first + std::countr_zero(eight) / 8) * words_per_block);
  }
}

std::vector<std::uint32_t> Changes::slots() const {
  std::vector<std::uint32_t> slots;
  for_each_marked_block([&](std::size_t first) {
    std::uint32_t marked_words = 0;
    for (std::size_t i = 0; i < words_per_block; ++i)
      marked_words |= (marks_[first + i] != 0 ? 1U : 0U) << i;
    for (; marked_words != 0; marked_words &= marked_words - 1) {
      const std::size_t word = first + std::countr_zero(marked_words);
      for (std::uint64_t bits = marks_[word]; bits != 0; bits &= bits - 1)
        slots.push_back(64 * word + std::countr_zero(bits));
    }
  });
  return slots;
}

void Changes::restart(std::size_t table_size) {
  for_each_marked_block(
      [&](std::size_t first) { std::fill_n(&marks_[first], words_per_block, 0); });
  const std::size_t blocks = table_size / (64 * words_per_block) + 1;
  blocks_.assign((blocks + 7) / 8 * 8, 0);
  marks_.resize(blocks * words_per_block);
}

CLICKODDS_CLONED void Changes::note(std::span<const std::uint32_t> hashes, std::uint32_t shift,
                                    std::uint32_t first) {
  if (!kept()) return;
  std::uint64_t* const marks = marks_.data();
  std::uint8_t* const blocks = blocks_.data();
  for (const std::uint32_t hash : hashes) {
    const std::uint32_t slot = first + (hash >> shift);
    marks[slot / 64] |= std::uint64_t{1} << slot % 64;
    blocks[slot / (64 * words_per_block)] = 1;
  }
}

}  // namespace clickodds
