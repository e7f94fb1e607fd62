#include "server/reports/evaluation.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "server/reports/comparison.hpp"
#include "server/reports/stats.hpp"

namespace clickodds {
namespace {

Json interval_json(const Interval& interval) {
  return Json::array({interval.low, interval.high});
}

Json sample_json(const Sample& sample, Json json = Json::object()) {
  json.update({{"events", sample.tally().events},
               {"clicks", sample.tally().clicks},
               {"mean_p", sample.mean_p()},
               {"click_rate", sample.click_rate()},
               {"click_rate_interval", interval_json(sample.click_rate_interval())},
               {"calibration", sample.tally().calibration()},
               {"calibration_interval", interval_json(sample.calibration_interval())}});
  return json;
}

std::string interval_text(const Interval& interval) {
  if (std::isinf(interval.high)) return fixed_text(interval.low, 3) + " or more";
  return fixed_text(interval.low, 3) + " to " + fixed_text(interval.high, 3);
}

std::vector<std::string> judged_row(std::string name, const Sample& sample) {
  std::vector<std::string> row = sample_row(std::move(name), sample);
  if (const int sign = miscalibration(sample)) row.emplace_back(sign > 0 ? "high" : "low");
  return row;
}

/// Values such as URLs often differ only at their ends.
std::string whole_value(std::string_view value) {
  return excerpt(value, value.size());
}

}  // namespace

int miscalibration(const Sample& sample) {
  const auto [low, high] = sample.calibration_interval();
  return (low > 1 ? 1 : 0) - (high < 1 ? 1 : 0);
}

std::vector<std::string> sample_headings(std::string name) {
  return {std::move(name), "events",      "clicks",      "mean p",
          "click rate",    "calibration", "95% interval"};
}

std::vector<std::string> sample_row(std::string name, const Sample& sample) {
  return {std::move(name),
          count_text(sample.tally().events),
          count_text(sample.tally().clicks),
          percent_text(sample.mean_p()),
          percent_text(sample.click_rate()),
          fixed_text(sample.tally().calibration(), 3),
          interval_text(sample.calibration_interval())};
}

TextRows comparison_rows(const EvaluationReport& report) {
  TextRows rows = {comparison_headings("against the baseline"),
                   comparison_row("all", report.total.comparison())};
  for (const auto& [field, slices] : report.breakdowns) {
    for (const auto& [value, sample] : slices) {
      rows.push_back(
          comparison_row(fmt::format("{}={}", field, whole_value(value)), sample.comparison()));
    }
  }
  return rows;
}

std::string evaluation_json(const EvaluationReport& report) {
  Json json = quality_json(report.summary);
  json["nllh"] = 1 - report.summary.normalized_entropy;
  json["rows"] = report.rows;
  json = sample_json(report.total, std::move(json));
  if (report.compared) json["comparison"] = comparison_json(report.total.comparison());
  for (const Sample& group : report.reliability) json["reliability"].push_back(sample_json(group));
  json["by"] = Json::object();
  for (const auto& [field, slices] : report.breakdowns) {
    for (const auto& [value, sample] : slices) {
      Json& slice = json["by"][field].emplace_back(sample_json(sample, {{"value", value}}));
      if (report.compared) slice["comparison"] = comparison_json(sample.comparison());
    }
  }
  return json_text(json) + '\n';
}

std::string evaluation_text(const EvaluationReport& report) {
  const QualitySummary& summary = report.summary;
  std::string text = aligned_text({
      {"events", count_text(summary.tally.events)},
      {"clicks", count_text(summary.tally.clicks)},
      {"log_loss", fixed_text(summary.log_loss, 6)},
      {"normalized_entropy", fixed_text(summary.normalized_entropy, 4)},
      {"nllh", fixed_text(1 - summary.normalized_entropy, 4)},
      {"auc", fixed_text(summary.auc, 4)},
      {"calibration", fixed_text(summary.calibration, 4),
       "(95%: " + interval_text(report.total.calibration_interval()) + ")"},
  });
  TextRows rows = {sample_headings("by p")};
  for (const Sample& group : report.reliability) {
    rows.push_back(judged_row(fmt::to_string(rows.size()), group));
  }
  text += '\n' + aligned_text(rows);
  for (const auto& [field, slices] : report.breakdowns) {
    rows = {sample_headings("by " + field)};
    for (const auto& [value, sample] : slices)
      rows.push_back(judged_row(whole_value(value), sample));
    text += '\n' + aligned_text(rows);
  }
  if (report.compared) text += '\n' + aligned_text(comparison_rows(report));
  return text;
}

}  // namespace clickodds
