#include "server/health/verdict.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace clickodds {

static_assert(name_of(Trouble::not_ready) == trouble_names.back());

void report_health(Reasons reasons, Json& stats) {
  const auto name = [](Level level) { return level_names[static_cast<std::size_t>(level)]; };
  std::ranges::stable_sort(reasons, {}, &Reason::kind);
  Json by_kind;
  for (const std::string_view kind : trouble_names) by_kind[std::string(kind)] = false;
  Json list = Json::array();
  for (const auto& [kind, message, warning] : reasons) {
    list.push_back(
        {{"kind", name_of(kind)}, {"level", name(level_of(kind))}, {"message", message}});
    by_kind[std::string(name_of(kind))] = true;
  }
  stats["health"] = {{"level", name(reasons.empty() ? Level::ok : level_of(reasons[0].kind))},
                     {"reasons", std::move(list)}};
  stats["health_by_kind"] = std::move(by_kind);
}

void add_verdict_of_model(const std::string& name, const Json& own, Json& health) {
  auto& reasons = health["reasons"].get_ref<Json::array_t&>();
  for (Json reason : own["reasons"]) {
    if (std::ranges::count(reasons, reason) > 0) continue;
    reason["message"] = "Model " + name + ": " + reason["message"].get<std::string>();
    reason["model"] = name;
    reasons.push_back(std::move(reason));
  }
  std::ranges::stable_partition(reasons,
                                [](const Json& one) { return one["level"] == "critical"; });
  if (!reasons.empty()) health["level"] = reasons.front()["level"];
}

}  // namespace clickodds
