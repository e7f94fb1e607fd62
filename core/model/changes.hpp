#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace clickodds {

/// The slots that have changed since a copy of the weights was last brought up to date, so that
/// the cost of doing that follows what changed and not the size of the table.
class Changes {
 public:
  /// False until `restart`. Any slot may then have changed.
  [[nodiscard]] bool kept() const { return !marks_.empty(); }

  /// Each once, in the order of their first change.
  [[nodiscard]] std::vector<std::uint32_t> slots();

  /// Begins an empty set, for a table of this size.
  void restart(std::size_t table_size);

  /// A hash's slot is `first + (hash >> shift)`. It does nothing unless the changes are kept.
  void note(std::span<const std::uint32_t> hashes, std::uint32_t shift, std::uint32_t first = 0);

 private:
  void drop_repeats();

  std::vector<std::uint64_t> marks_;  ///< A bit for each slot.
  std::vector<std::uint32_t> list_;   ///< The marked slots, and then the latest, which may repeat.
  std::size_t marked_ = 0;
};

}  // namespace clickodds
