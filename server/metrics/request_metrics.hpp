#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <string_view>

namespace clickodds {

/// A histogram that any thread may add to. That of prometheus-cpp takes a mutex.
struct Latencies {
  static constexpr std::array bounds = {1e-5, 2.5e-5, 5e-5,  1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3,
                                        5e-3, 0.01,   0.025, 0.1,  0.25,   1.0,  5.0};

  std::array<std::atomic<std::uint64_t>, bounds.size() + 1> counts{};
  std::atomic<std::uint64_t> total_nanoseconds = 0;

  void add(std::chrono::nanoseconds time) {
    const double seconds = std::chrono::duration<double>(time).count();
    const auto* const bucket = std::ranges::find_if(bounds, [&](double b) { return seconds <= b; });
    counts[bucket - bounds.begin()].fetch_add(1, std::memory_order_relaxed);
    total_nanoseconds.fetch_add(time.count(), std::memory_order_relaxed);
  }
};

struct RequestMetrics {
  static constexpr std::array error_statuses = {400, 401, 403, 404, 405, 408, 409,
                                                413, 415, 422, 431, 500, 501, 503};

  std::map<std::string_view, Latencies> by_route;
  std::array<std::atomic<std::uint64_t>, error_statuses.size()> errors{};
  std::atomic<std::uint64_t> refused_senders = 0;  ///< For their tokens.

  /// Only before the first report. `path` is a string literal.
  Latencies& latencies_of(std::string_view path) { return by_route[path]; }

  void count_error(int status) {
    ++errors.at(std::ranges::find(error_statuses, status) - error_statuses.begin());
  }
};

}  // namespace clickodds
