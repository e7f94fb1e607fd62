#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace clickodds {

/// The SplitMix64 finalizer: a bijection whose outputs for consecutive inputs look independent.
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// SplitMix64. Its state is one counter, so it can be saved, and a draw can be seen before it is
/// taken. Unlike the distributions of <random>, it gives the same numbers with every compiler.
struct Random {
  static constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;

  std::uint64_t state = 0;

  static constexpr Random seeded(std::uint64_t seed) { return {scramble(seed + golden)}; }

  constexpr std::uint64_t next() { return scramble(state += golden); }

  /// In [0, 1).
  constexpr double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  /// What `uniform` will return next.
  [[nodiscard]] constexpr double peek() const { return Random{state}.uniform(); }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }
};

/// True for 1 serial number in `r`, evenly spread. They follow a Weyl sequence, with which no
/// period in the traffic can keep step. Those that are chosen for r are also chosen for any lower
/// rate.
constexpr bool is_one_in(std::uint32_t r, std::uint64_t serial) {
  return (serial * Random::golden >> 32) * r >> 32 == 0;
}

}  // namespace clickodds
