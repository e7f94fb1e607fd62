#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/random.hpp"
#include "server/io/temporary_file.hpp"

namespace clickodds {

/// Gives records back in a random order, in bounded memory. Each time that the memory is full, it
/// is shuffled and written under TMPDIR as a run. Drawing from each run in proportion to what it
/// has left then makes every order equally likely.
class Shuffler {
 public:
  Shuffler(std::size_t memory_bytes, std::uint64_t seed);

  /// The record is to come out so many times.
  void add(std::string_view record, std::uint64_t copies = 1);
  /// Whether adding a record of this size would need the disk.
  [[nodiscard]] bool would_spill(std::size_t size) const;
  /// Each view expires when `visit` returns.
  void drain(const std::function<void(std::string_view)>& visit) &&;

 private:
  struct Run {
    std::uint64_t records = 0;  ///< Not yet given out.
    std::uint64_t offset = 0;   ///< In the file, of what is not yet buffered.
    std::uint64_t end = 0;
    std::string buffer;
    std::size_t taken = 0;  ///< Of the buffer.
  };

  void shuffle();
  void spill();
  std::string_view take(Run& run, std::size_t size);

  std::size_t memory_bytes_;
  Random random_;
  std::string records_;                ///< End to end, each after its size.
  std::vector<std::uint32_t> starts_;  ///< One for each copy.
  TemporaryFile file_;
  std::uint64_t file_bytes_ = 0;
  std::vector<Run> runs_;
};

}  // namespace clickodds
