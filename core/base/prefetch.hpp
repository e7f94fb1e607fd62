#pragma once

namespace clickodds {

/// Starts to load a random place of a large table. It goes only as far as the second cache, which
/// can wait for many more lines at once than the first.
inline void prefetch_from_table(const void* place) {
  __builtin_prefetch(place, 0, 2);
  asm volatile("");  // Or GCC may drop the call of a function that only prefetches.
}

}  // namespace clickodds
