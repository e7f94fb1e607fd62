#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "core/aggregates/problem.hpp"

namespace clickodds {

/// Some Markov chains, each an imagined row with its label. A block is one thread's unit of work,
/// and has its own generator so that the result does not depend on the number of threads.
struct ChainBlock {
  static constexpr std::size_t size = 256;

  template <typename T>
  using Column = std::array<T, size>;

  /// In [0, 1).
  float uniform() { return static_cast<float>(random() >> 40) * 0x1p-24F; }

  std::mt19937_64 random;
  std::vector<Column<ValueIndex>> x;  ///< For each field, each chain's value.
  Column<std::uint8_t> y{};
};

}  // namespace clickodds
