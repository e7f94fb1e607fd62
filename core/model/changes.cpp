#include "core/model/changes.hpp"

#include <algorithm>

#include "core/base/prefetch.hpp"

namespace clickodds {

std::vector<std::uint32_t> Changes::slots() {
  drop_repeats();
  return list_;
}

void Changes::restart(std::size_t table_size) {
  for (const std::uint32_t slot : std::span(list_).first(marked_)) marks_[slot / 64] = 0;
  marks_.resize(table_size / 64 + 1);
  list_.clear();
  marked_ = 0;
}

void Changes::note(std::span<const std::uint32_t> hashes, std::uint32_t shift,
                   std::uint32_t first) {
  if (!kept()) return;
  list_.insert(list_.end(), hashes.begin(), hashes.end());
  for (std::uint32_t& slot : std::span(list_).last(hashes.size())) slot = first + (slot >> shift);
  constexpr std::size_t most_unmarked = 2048;
  if (list_.size() - marked_ > most_unmarked) drop_repeats();
}

/// The marks of one event would mostly miss the cache. Those of many can be fetched ahead.
void Changes::drop_repeats() {
  constexpr std::size_t lead = 32;
  const std::span list = list_;
  std::uint64_t* const marks = marks_.data();
  std::size_t end = marked_;
  for (std::size_t i = marked_; i < list.size(); ++i) {
    prefetch_from_table(&marks[list[std::min(i + lead, list.size() - 1)] / 64]);
    // Each slot is written, and stays only if it is new. A branch could not be predicted.
    const std::uint32_t slot = list[end] = list[i];
    const std::uint64_t before = marks[slot / 64];
    marks[slot / 64] = before | std::uint64_t{1} << slot % 64;
    end += ~before >> slot % 64 & 1;
  }
  list_.resize(marked_ = end);
}

}  // namespace clickodds
