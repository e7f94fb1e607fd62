#pragma once

#include <algorithm>
#include <cstddef>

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

/// For an array that is gone through in order, and that another thread used last: starts to load
/// `count` elements that lie some cache lines past `at`, and before `end`.
template <std::size_t Lines, class T>
void prefetch_ahead(const T* array, std::size_t at, std::size_t count, std::size_t end) {
  constexpr std::size_t per_line = std::max<std::size_t>(64 / sizeof(T), 1);
  const std::size_t begin = at + Lines * per_line;
  end = std::min({begin + count, begin + Lines * per_line, end});
  for (std::size_t i = begin; i < end; i += per_line) prefetch(array + i);
}

}  // namespace clickodds
