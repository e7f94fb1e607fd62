#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/features/event.hpp"

namespace clickodds {

/// Hashes the ordinary terms of a row, several at a time where the processor can. A key is that of
/// `single_key` either way.
class RowHasher {
 public:
  /// It may read this many seeds too many, and write as many hashes and values.
  static constexpr std::size_t overrun = 8;
  /// In place of a seed, for a term that the caller will see to.
  static constexpr std::uint64_t no_seed = 0;

  /// Writes each term's hash and x, and returns the places of those whose hash it leaves to the
  /// caller. They include each that has no seed, an x other than 1, or an empty or odd value.
  std::span<const std::uint32_t> hash(std::span<const Term> terms, const std::uint64_t* seeds,
                                      std::uint32_t* hashes, float* values);

  /// Of one of the last terms that it has hashed.
  [[nodiscard]] std::uint64_t key(std::size_t i) const { return keys_[i]; }

 private:
  std::vector<std::uint64_t> keys_;
  std::vector<std::uint64_t> sizes_;
  std::vector<std::uint32_t> left_;
};

}  // namespace clickodds
