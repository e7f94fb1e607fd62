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

Json RunCounters::rebased(const std::function<Json()>& take_stats) const {
  std::unique_lock lock(mutex_);
  const bool stats_are_newer = first_.has_value();
  lock.unlock();  // Taking them may `begin`.
  Json stats = take_stats();
  const Counters counters = saved_in(stats);
  lock.lock();
  if (stats_are_newer) {  // A model that has been deleted takes its first counts with it.
    const Counters before = *first_;
    std::erase_if(*first_, [&](const auto& first) {
      constexpr std::string_view models = "/models/";
      const std::string& path = first.first;
      if (!path.starts_with(models)) return false;
      const std::string received = path.substr(0, path.find('/', models.size())) + "/received";
      return !counters.contains(received) || counters.at(received) < before.at(received);
    });
  }
  for (const auto& [path, count] : counters) {
    // A model that was added in this run has no earlier counts to fall from.
    const std::uint64_t first = !first_ ? count : first_->contains(path) ? first_->at(path) : 0;
    stats[Json::json_pointer(path)] = count - std::min(count, first);
  }
  return stats;
}

}  // namespace clickodds
