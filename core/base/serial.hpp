#pragma once

#include <atomic>
#include <cstdint>

namespace clickodds {

/// A number that no other call in this process gives. It is never 0.
inline std::uint64_t new_serial() {
  static std::atomic<std::uint64_t> count = 0;
  return ++count;
}

}  // namespace clickodds
