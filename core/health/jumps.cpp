#include "core/health/jumps.hpp"

#include <algorithm>

namespace clickodds {

Jump* Jumps::begin(Jump::Of of, std::uint32_t hash) {
  if (list.size() >= most) {
    const auto oldest = std::ranges::find_if(list, &Jump::over);
    if (oldest == list.end()) return nullptr;
    list.erase(oldest);
  }
  list.push_back({.of = of, .hash = hash, .serial = ++count});
  return &list.back();
}

Jump* Jumps::find(Jump::Of of, std::uint32_t hash) {
  const auto found = std::ranges::find_if(
      list, [&](const Jump& jump) { return !jump.over && jump.of == of && jump.hash == hash; });
  return found == list.end() ? nullptr : &*found;
}

void Jumps::end(Jump::Of of, std::uint32_t hash) {
  if (Jump* const jump = find(of, hash)) jump->over = true;
}

}  // namespace clickodds
