#pragma once

namespace clickodds {

/// Starts to load a place into the first cache, or for a `Locality` of 2 only into the second.
template <int Locality = 3>
void prefetch(const void* place) {
  __builtin_prefetch(place, 0, Locality);
  asm volatile("");  // Or GCC may drop the call of a function that only prefetches.
}

/// For random places of a large table. The second cache can wait for many more at once.
inline void prefetch_from_table(const void* place) {
  prefetch<2>(place);
}

}  // namespace clickodds
