#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/features/notice.hpp"

// The one verdict on a model and its daemon. The API, the page, the metrics, the alerts, the log
// and `train` all repeat it, and none of them has a limit of its own.

namespace clickodds {

using Json = nlohmann::ordered_json;

/// Critical means that bids are wrong now, or that events are not being learned.
enum class Level : std::uint8_t { ok, warning, critical };
inline constexpr std::array<std::string_view, 3> level_names = {"ok", "warning", "critical"};

/// A verdict lists its reasons in this order, which puts causes before their effects.
enum class Trouble : std::uint8_t {
  log_failing,
  wrong_keys,
  learning_stopped,
  clicks_stalled,
  click_flood,
  untrained,
  skewed_queries,
  miscalibrated,
  worse_than_constant,
  refused_senders,
  rejections,
  kafka_failing,
  kafka_lag,
  kafka_records_lost,
  replica_stale,
  checkpoint_failing,
  learner_lag,
  no_events,
  late_clicks,
  unmatched_clicks,
  early_share_assumed,
  field_mismatch,
  label_leak,
  rate_step,
  slice_jump,
  slice_miscalibrated,
  table_crowded,
  not_ready,
};

inline constexpr auto trouble_names = std::to_array<std::string_view>(
    {"log_failing",         "wrong_keys",          "learning_stopped", "clicks_stalled",
     "click_flood",         "untrained",           "skewed_queries",   "miscalibrated",
     "worse_than_constant", "refused_senders",     "rejections",       "kafka_failing",
     "kafka_lag",           "kafka_records_lost",  "replica_stale",    "checkpoint_failing",
     "learner_lag",         "no_events",           "late_clicks",      "unmatched_clicks",
     "early_share_assumed", "field_mismatch",      "label_leak",       "rate_step",
     "slice_jump",          "slice_miscalibrated", "table_crowded",    "not_ready"});

constexpr std::string_view name_of(Trouble trouble) {
  return trouble_names[static_cast<std::size_t>(trouble)];
}

constexpr Level level_of(Trouble trouble) {
  return trouble <= Trouble::worse_than_constant ? Level::critical : Level::warning;
}

/// The message says what is wrong, by how much, and what to do first.
struct Reason {
  Trouble kind;
  std::string message;
  std::optional<Warning> warning{};  ///< What `warnings_total` counts it as, if anything.
};

/// Without any, all is well.
using Reasons = std::vector<Reason>;

/// Adds `health` and `health_by_kind` to the stats.
void report_health(Reasons reasons, Json& stats);

/// Adds the reasons in a named model's `health` to the daemon's, but for those that it has already.
void add_verdict_of_model(const std::string& name, const Json& own, Json& health);

}  // namespace clickodds
