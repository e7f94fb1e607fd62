#include "core/model/changes.hpp"

#include <utility>

#include "core/base/cloned.hpp"

namespace clickodds {

void Changes::restart(std::size_t table_size) {
  for (const std::uint32_t slot : std::span(list_).first(std::exchange(count_, 0)))
    marks_[slot / 64] = 0;
  marks_.resize(table_size / 64 + 1);
}

CLICKODDS_CLONED void Changes::note(std::span<const std::uint32_t> hashes, std::uint32_t shift,
                                    std::uint32_t first) {
  if (!kept()) return;
  if (list_.size() < count_ + hashes.size()) list_.resize(2 * (count_ + hashes.size()));
  std::uint64_t* const marks = marks_.data();
  // Two loops, so that no look at the marks waits to know where the last slot has been written.
  constexpr std::uint32_t known = 1U << 31;
  std::uint32_t* end = list_.data() + count_;
  const std::span added(end, hashes.size());
  for (std::size_t i = 0; i < added.size(); ++i) {
    const std::uint32_t slot = first + (hashes[i] >> shift);
    added[i] = slot | static_cast<std::uint32_t>(marks[slot / 64] >> slot % 64) * known;
    marks[slot / 64] |= std::uint64_t{1} << slot % 64;
  }
  // Each slot is written, and stays only if it is new. A branch could not be predicted.
  for (const std::uint32_t slot : added) {
    *end = slot;
    end += slot < known ? 1 : 0;
  }
  count_ = end - list_.data();
}

}  // namespace clickodds
