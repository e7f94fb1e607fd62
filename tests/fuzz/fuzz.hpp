#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace clickodds {

/// Each target defines it.
void fuzz(std::string_view bytes);

inline void must(bool holds) {
  if (!holds) std::abort();
}

}  // namespace clickodds

// NOLINTNEXTLINE(misc-definitions-in-headers): one file of each program includes this.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  clickodds::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
