#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "server/metrics/telemetry.hpp"

namespace clickodds {

/// Makes the saved counters count from 0 in each run. It is for a daemon that may start from an
/// older state than it last showed: Prometheus takes any fall for a fall to 0, and all that is left
/// for new events. Any thread may call it.
class RunCounters {
 public:
  /// The counters begin at these stats, unless they have begun already.
  void begin(const std::function<Json()>& stats);
  /// The stats, with their saved counters as they are to be exported. Those are 0 until they begin.
  [[nodiscard]] Json rebased(const std::function<Json()>& take_stats) const;

 private:
  using Counters = std::map<std::string, std::uint64_t>;  ///< By JSON pointer.

  static Counters saved_in(const Json& stats);

  mutable std::mutex mutex_;
  mutable std::optional<Counters> first_;
};

}  // namespace clickodds
