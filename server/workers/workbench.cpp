#include "server/workers/workbench.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

namespace clickodds {

void Workbench::report(Json& stats) const {
  const auto of_kind = [](const auto& by_kind, Skim::Kind kind) {
    return by_kind[static_cast<std::size_t>(kind)];
  };
  using enum Skim::Kind;
  stats["r"] = sampler.r;
  stats["received"] = counts.received;
  stats["lines"] = {{"impression", of_kind(counts.lines, impression)},
                    {"outcome", of_kind(counts.lines, outcome)},
                    {"labelled", of_kind(counts.lines, labelled)}};
  stats["wrong_keys"] = {{"impression", of_kind(counts.wrong_keys, impression)},
                         {"outcome", of_kind(counts.wrong_keys, outcome)}};
  stats["sampled_out"] = counts.sampled_out;
  stats["written"] = {{"positive", counts.written.positive},
                      {"negative", counts.written.negative},
                      {"passed", counts.written.passed}};
  stats["rejected"] = std::reduce(counts.rejected.begin(), counts.rejected.end());
  for (std::size_t cause = 0; cause < cause_names.size(); ++cause)
    stats["rejected_by_cause"][std::string(cause_names[cause])] = counts.rejected[cause];
  const ClickCounts& clicks = counts.join.clicks;
  stats["join"] = {{"outcome", settings.outcome},
                   {"window_seconds", settings.window},
                   {"released", counts.join.released},
                   {"repeated_impressions", counts.join.repeated},
                   {"joined", clicks.joined},
                   {"early", clicks.early},
                   {"duplicate", clicks.duplicate},
                   {"late", clicks.late},
                   {"unmatched", clicks.unmatched},
                   {"late_click_ratio", clicks.late_ratio()},
                   {"bytes_in_memory", pool.bytes_in_memory()},
                   {"bytes_on_disk", pool.bytes_on_disk()}};
}

}  // namespace clickodds
