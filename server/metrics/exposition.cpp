#include "server/metrics/exposition.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

namespace clickodds {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

/// `path` leads through the stats. A step `{label}` takes every key there, as that label's value,
/// and `{label=a,b}` takes those named. A name that ends in `_total` is a counter.
struct MetricSpec {
  std::string_view name;
  std::string_view path;
  std::string_view help;
};

// clang-format off
constexpr MetricSpec metric_specs[] = {
  {"ready", "ready", "1 when /readyz says so."},
  {"health", "health_by_kind/{kind}", "1 while the verdict has a reason of this kind."},
  {"start_time_seconds", "start_time", "When the daemon started, in Unix seconds."},
  {"model_version", "model_version", "The version of the model that answers queries."},
  {"predictions_total", "predictions", "Probabilities served."},
  {"unknown_query_fields_total", "unknown_query_fields", "Values in queries whose field training has never seen."},
  {"out_of_range_amounts_total", "out_of_range_amounts", "Amounts in queries that were scored as the end of the learned range."},
  {"warnings_total", "warnings/{kind}", "Warnings of a likely mistake, which the log explains."},
  {"request_memory_bytes", "request_memory/used", "What large HTTP requests and unread replies hold."},
  {"connections", "connections/{port}/open", "Open connections."},
  {"connections_total", "connections/{port}/{outcome=accepted,refused,timed_out}", "Connections accepted, refused, and timed out."},

  {"received_total", "received", "Lines received, other than blank ones."},
  {"events_total", "events/{outcome}/{label}", "Lines whose fate is settled, by outcome and label."},
  {"rejections_total", "rejected_by_cause/{cause}", "Rejected lines, by cause."},
  {"sampling_r", "r", "1 in this many non-clicks is kept."},
  {"log_loss", "log_loss", "Progressive log loss over the model's life."},
  {"normalized_entropy", "normalized_entropy", "Log loss over the entropy of the base rate, over the model's life."},
  {"auc", "auc", "Progressive area under the ROC curve over the model's life."},
  {"calibration", "calibration", "The sum of p over the sum of labels, over the model's life."},
  {"recent_log_loss", "recent/log_loss", "Log loss over the last 2,000 to 4,000 clicks."},
  {"recent_normalized_entropy", "recent/normalized_entropy", "Normalized entropy over the last 2,000 to 4,000 clicks."},
  {"recent_auc", "recent/auc", "Area under the ROC curve over the last 2,000 to 4,000 clicks."},
  {"recent_calibration", "recent/calibration", "Calibration over the last 2,000 to 4,000 clicks."},
  {"recent_clicks", "recent/clicks", "The clicks behind the recent figures."},
  {"served_log_loss", "as_served/recent/log_loss", "Log loss of the p that was served, over the last 2,000 to 4,000 clicks."},
  {"served_normalized_entropy", "as_served/recent/normalized_entropy", "Normalized entropy as served, over the last 2,000 to 4,000 clicks."},
  {"served_auc", "as_served/recent/auc", "Area under the ROC curve as served, over the last 2,000 to 4,000 clicks."},
  {"served_calibration", "as_served/recent/calibration", "Calibration as served, over the last 2,000 to 4,000 clicks."},
  {"comparison_difference", "comparison/normalized_entropy_difference", "A copy's normalized entropy as served, less that of the model that it came from."},
  {"comparison_low", "comparison/low", "The lower bound of that difference. Above 0, the copy is worse."},
  {"comparison_high", "comparison/high", "The upper bound of that difference. Below 0, the copy is better."},
  {"model_restarts_total", "model_restarts", "Times that the learner found the traffic changed and started afresh."},
  {"slice_calibration", "slices/{field}/{value}/calibration", "Recent calibration by the values of a --monitor field."},
  {"slice_clicks", "slices/{field}/{value}/clicks", "The clicks behind a slice's calibration."},
  {"table_slots", "table/slots", "The size of the weight table."},
  {"table_slots_used", "table/used", "Slots of the weight table that hold a weight."},
  {"learner_lag_seconds", "learner/lag_seconds", "How long the oldest unlearned batch has waited."},
  {"learner_queued_bytes", "learner/queued_bytes", "Batches waiting for the journal or the learner."},

  {"pending_impressions", "pending", "Impressions waiting for their clicks."},
  {"clicks_total", "join/{outcome=joined,early,duplicate,late,unmatched}", "Click lines whose fate is known."},
  {"late_click_ratio", "join/late_click_ratio", "Of the clicks that found their impression, the share that came too late."},
  {"wrong_keys_total", "wrong_keys/{line}", "Lines that reached a join worker under a key that is not their id."},
  {"written_total", "written/{line}", "Lines that a join worker has committed to its output topic."},
  {"maturing_impressions", "attribution/waiting", "Impressions that wait for the attribution window to end."},
  {"early_conversion_share", "attribution/early_share", "The share of conversions that come within the join window."},
  {"conversion_delay_seconds", "attribution/delay_seconds/{share}", "The delay within which this share of conversions comes."},
  {"guard_hold", "guard/holding/{cause}", "1 while the guard keeps events from being learned."},
  {"guard_holds_total", "guard/holds", "Holds that the guard has begun."},
  {"guard_set_aside", "guard/set_aside", "Events kept back while the guard makes up its mind."},

  {"log_failing", "storage/log_failing", "1 while the journal cannot be written, and nothing is acknowledged."},
  {"log_failures_total", "storage/log_failures", "Failed attempts to write the journal."},
  {"log_bytes", "storage/log_bytes", "Log written since the newest checkpoint."},
  {"checkpoint_failing", "storage/checkpoint_failing", "1 when the last attempt at a checkpoint failed."},
  {"checkpoint_failures_total", "storage/checkpoint_failures", "Failed attempts at a checkpoint."},
  {"checkpoint_age_seconds", "storage/checkpoint_age_seconds", "Time since a checkpoint last held everything."},

  {"kafka_lag_records", "kafka/events/partitions/{partition}/lag", "Records in a partition that have not been read yet."},
  {"kafka_read_records_total", "kafka/events/read_records", "Records read, counted by their offsets as the lag is."},
  {"kafka_lost_records_total", "kafka/events/lost_records", "Records that Kafka deleted before they were read."},
  {"kafka_failing", "kafka/{client}/failing", "1 while a Kafka client is in trouble."},
  {"kafka_errors_total", "kafka/{client}/errors", "Errors that a Kafka client has reported."},
  {"published_model_version", "kafka/publisher/model_version", "The last version published for replicas."},
  {"replica_staleness_seconds", "replica/staleness_seconds", "Time since the learner had the weights that this replica has."},
};
// clang-format on

std::vector<std::string> split_names(std::string_view text, char separator) {
  std::vector<std::string> names(1);
  for (const char c : text) {
    if (c == separator) {
      names.emplace_back();
    } else {
      names.back() += c;
    }
  }
  return names;
}

void collect_samples(const Json& node, std::span<const std::string> steps, const Labels& labels,
                     prometheus::MetricFamily& family) {
  if (steps.empty()) {
    prometheus::ClientMetric& sample = family.metric.emplace_back();
    sample.label = labels;
    sample.gauge.value = sample.counter.value = node.is_boolean()  ? (node.get<bool>() ? 1 : 0)
                                                : node.is_number() ? node.get<double>()
                                                                   : NAN;
    return;
  }
  const std::string& step = steps.front();
  if (!step.starts_with('{')) {
    if (node.contains(step)) collect_samples(node[step], steps.subspan(1), labels, family);
    return;
  }
  const auto parts = split_names(step.substr(1, step.size() - 2), '=');
  const auto wanted = split_names(parts.back(), ',');
  for (auto member = node.begin(); member != node.end(); ++member) {
    if (parts.size() > 1 && std::ranges::count(wanted, member.key()) == 0) continue;
    Labels more = labels;
    more.push_back({parts.front(), member.key()});
    collect_samples(*member, steps.subspan(1), more, family);
  }
}

prometheus::MetricFamily make_family(std::string_view name, std::string_view help) {
  using enum prometheus::MetricType;
  return {fmt::format("clickodds_{}", name),
          std::string(help),
          name.ends_with("_total") ? Counter : Gauge,
          {}};
}

prometheus::MetricFamily latency_family(const RequestMetrics& requests) {
  auto family = make_family("http_request_duration_seconds",
                            "Time from a whole request to its response, by route.");
  family.type = prometheus::MetricType::Histogram;
  for (const auto& [route, latencies] : requests.by_route) {
    prometheus::ClientMetric& sample = family.metric.emplace_back();
    sample.label = {{"route", std::string(route)}};
    auto& histogram = sample.histogram;
    for (std::size_t i = 0; i < latencies.counts.size(); ++i) {
      histogram.sample_count += latencies.counts[i];
      const double bound = i < Latencies::bounds.size() ? Latencies::bounds[i] : INFINITY;
      histogram.bucket.push_back({histogram.sample_count, bound});
    }
    histogram.sample_sum = 1e-9 * static_cast<double>(latencies.total_nanoseconds);
  }
  return family;
}

}  // namespace

std::string metrics_text(const Json& stats, const RequestMetrics& requests) {
  std::vector<prometheus::MetricFamily> families;
  const auto add = [&](const MetricSpec& spec, const Json& from) {
    auto family = make_family(spec.name, spec.help);
    const std::vector<std::string> steps = split_names(spec.path, '/');
    collect_samples(from, steps, {}, family);
    if (const auto models = from.find("models"); models != from.end()) {
      for (const auto& [name, own] : models->get_ref<const Json::object_t&>())
        collect_samples(own, steps, {{"model", name}}, family);
    }
    if (!family.metric.empty()) families.push_back(std::move(family));
  };
  for (const MetricSpec& spec : metric_specs) add(spec, stats);

  Json errors;
  for (std::size_t i = 0; i < requests.errors.size(); ++i) {
    errors[std::to_string(RequestMetrics::error_statuses[i])] = requests.errors[i].load();
  }
  add({"http_errors_total", "{code}", "Responses other than 200, by status."}, errors);
  add({"build_info", "{version}", "1, with the program's version."}, {{CLICKODDS_VERSION, 1}});
  families.push_back(latency_family(requests));
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace clickodds
