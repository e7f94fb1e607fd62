#include "core/base/huge_array.hpp"

#include <sys/mman.h>

#include "core/base/failure.hpp"
#include "core/base/huge_pages.hpp"

namespace clickodds {

void UnmapPages::operator()(void* pages) const {
  munmap(pages, bytes);
}

Pages map_pages(std::size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw Failure("cannot allocate {} MiB: lower --bits", bytes >> 20);
  prefer_huge_pages(pages, bytes);
  return {pages, UnmapPages{bytes}};
}

}  // namespace clickodds
