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
  if (const auto models = stats.find("models"); models != stats.end()) {
    for (const auto& [name, own] : models->get_ref<const Json::object_t&>()) {
      for (const auto& [path, count] : saved_in(own))
        counters[fmt::format("/models/{}{}", name, path)] = count;
    }
  }
  return counters;
}

void RunCounters::begin(const std::function<Json()>& stats) {
  const std::scoped_lock lock(mutex_);
  if (!first_) first_ = saved_in(stats());
}

Json RunCounters::rebased(Json stats) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [path, count] : saved_in(stats)) {
    // A model that was added in this run has no earlier counts to fall from.
    const std::uint64_t first = !first_ ? count : first_->contains(path) ? first_->at(path) : 0;
    stats[Json::json_pointer(path)] = count - std::min(count, first);
  }
  return stats;
}

}  // namespace clickodds
