#include "server/metrics/run_counters.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace clickodds {

RunCounters::Counters RunCounters::saved_in(const Json& stats) {
  Counters counters;
  for (const std::string path :
       {"/received", "/events", "/rejected_by_cause", "/model_restarts", "/guard/holds",
        "/join/joined", "/join/early", "/join/duplicate", "/join/late", "/join/unmatched"}) {
    const Json leaves = stats.at(Json::json_pointer(path)).flatten();
    for (const auto& [rest, count] : leaves.get_ref<const Json::object_t&>())
      counters[path + rest] = count.get<std::uint64_t>();
  }
  return counters;
}

void RunCounters::begin(const Json& stats) {
  const std::scoped_lock lock(mutex_);
  if (!first_) first_ = saved_in(stats);
}

Json RunCounters::rebased(Json stats) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [path, count] : saved_in(stats))
    stats[Json::json_pointer(path)] = first_ ? count - std::min(count, first_->at(path)) : 0;
  return stats;
}

}  // namespace clickodds
