#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <string>

namespace clickodds {

/// How far events' own time has certainly got. A source that lags may still hold clicks, so it is
/// the time of the slowest source that has not ended or gone quiet.
struct Horizon {
  static constexpr std::size_t max_sources = 10'000;

  struct Progress {
    double ts;
    double heard;  ///< On the join clock.
  };

  std::map<std::string, Progress, std::less<>> sources;
  double latest = 0;  ///< The furthest ts of any source.

  void heard(const std::string& source, double ts, double clock) {
    latest = std::max(latest, ts);
    if (sources.size() < max_sources || sources.contains(source)) sources[source] = {ts, clock};
  }

  /// Stops waiting for the sources that have been quiet since `heard_by`, and returns the horizon.
  double advance(double heard_by) {
    std::erase_if(sources, [&](const auto& source) { return source.second.heard < heard_by; });
    double horizon = latest;
    for (const auto& [name, progress] : sources) horizon = std::min(horizon, progress.ts);
    return horizon;
  }
};

}  // namespace clickodds
