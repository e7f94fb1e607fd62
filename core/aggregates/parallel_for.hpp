#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <thread>
#include <vector>

namespace clickodds {

/// Runs task(0) to task(count - 1) on up to `threads` threads, the caller's among them, and
/// returns when all have. Tasks must not throw. No thread spins, so waiting costs no CPU time.
template <typename Task>
void parallel_for(std::size_t count, std::size_t threads, const Task& task) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < count; i = next++) task(i);
  };
  std::vector<std::jthread> helpers;
  for (std::size_t i = 1; i < std::min(threads, count); ++i) helpers.emplace_back(work);
  work();
}

}  // namespace clickodds
