#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

namespace clickodds {

/// Asks for huge pages under memory that has not been written yet. Small ones work too.
inline void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page = 4096;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % page;
  if (bytes > skipped) madvise(static_cast<char*>(start) + skipped, bytes - skipped, MADV_HUGEPAGE);
#endif
}

}  // namespace clickodds
