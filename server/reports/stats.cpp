#include "server/reports/stats.hpp"

namespace clickodds {
namespace {

Json tally_json(const Tally& tally) {
  return {{"events", tally.events},
          {"clicks", tally.clicks},
          {"expected", tally.expected},
          {"calibration", tally.calibration()}};
}

Json recent_json(const Quality& quality) {
  constexpr std::size_t groups = 10;
  Json json = quality_json(quality.summary());
  json.update(tally_json(quality.total));
  json["mean_p"] = quality.total.expected / quality.total.events;
  json["click_rate"] = quality.total.clicks / quality.total.events;
  Json& table = json["reliability"] = Json::array();
  for (const Tally& group : quality.reliability(groups)) table.push_back(tally_json(group));
  return json;
}

Json slices_json(const std::vector<FieldSlices>& fields) {
  Json json = Json::object();
  for (const FieldSlices& slices : fields) {
    Json& values = json[slices.field] = Json::object();
    for (const auto& [value, slice] : slices.busiest())
      values[std::string(value)] = tally_json(slice.tally);
  }
  return json;
}

Json join_json(const Figures::OfJoin& join) {
  const ClickCounts& clicks = join.counts;
  return {{"window_seconds", join.window},
          {"released", join.released},
          {"repeated_impressions", join.repeated},
          {"slowest_source", join.slowest_source},
          {"joined", clicks.joined},
          {"early", clicks.early},
          {"duplicate", clicks.duplicate},
          {"late", clicks.late},
          {"unmatched", clicks.unmatched},
          {"late_click_ratio", clicks.late_ratio()}};
}

Json attribution_json(const Figures::OfJoin& join) {
  const Attribution& attribution = join.attribution;
  Json delays = Json::object();
  for (const double share : {0.1, 0.5, 0.9})
    delays[fmt::to_string(share)] = attribution.delay_quantile(share);
  return {{"window_seconds", attribution.settings.window},
          {"waiting", join.undecided},
          {"early_share", attribution.early_share()},
          {"early_share_learned", attribution.learned()},
          {"late_conversions", attribution.late_conversions},
          {"delay_seconds", std::move(delays)}};
}

/// Only what never falls, which leaves out the lines that are still waiting for their fate.
Json events_json(const Counts& counts) {
  return {{"learned",
           {{"positive", counts.positives}, {"negative", counts.learned - counts.positives}}},
          {"sampled_out", {{"negative", counts.sampled_out}}},
          {"rejected", {{"any", counts.total_rejected()}}},
          {"dropped_by_guard", {{"any", counts.dropped_in_hold}}},
          {"click_line", {{"any", counts.click_lines}}},
          {"passed_over", {{"any", counts.passed_over}}}};
}

Json contest_json(const Contest& contest) {
  const auto [difference, low, high, result] = contest.standing();
  return {{"normalized_entropy_difference", difference},
          {"low", low},
          {"high", high},
          {"verdict", Contest::result_names[static_cast<std::size_t>(result)]},
          {"clicks", contest.closed.clicks + contest.open.clicks}};
}

Json guard_json(const Figures& state) {
  const Guard& guard = state.guard;
  return {
      {"enabled", guard.settings.enabled},
      {"hold", Guard::hold_names[static_cast<std::size_t>(guard.hold)]},
      {"holding",
       {{"stall", guard.hold == Guard::Hold::stall}, {"flood", guard.hold == Guard::Hold::flood}}},
      {"holds", guard.holds},
      {"set_aside", state.counts.set_aside},
      {"dropped", state.counts.dropped_in_hold}};
}

}  // namespace

Json quality_json(const QualitySummary& summary) {
  return {{"log_loss", summary.log_loss},
          {"normalized_entropy", summary.normalized_entropy},
          {"auc", summary.auc},
          {"calibration", summary.calibration}};
}

Json role_json(const ModelRole& role) {
  Json json = {{"outcome", role.outcome}};
  if (!role.given.empty()) json["given"] = role.given;
  if (!role.from.empty()) json["from"] = role.from;
  return json;
}

Json sampling_json(const Sampler& sampler) {
  const SamplingSettings& settings = sampler.settings;
  return {{"r", sampler.r},
          {"auto", settings.auto_r},
          {"negatives_per_click", settings.negatives_per_click},
          {"sampling", sampling_names[settings.adaptive ? 1 : 0]},
          {"correction", correction_names[static_cast<std::size_t>(settings.correction)]}};
}

Json stats_json(const Figures& state) {
  const Counts& counts = state.counts;
  Json json = {{"received", counts.received},
               {"learned", counts.learned},
               {"sampled_out", counts.sampled_out},
               {"rejected", counts.total_rejected()},
               {"pending", state.join.pending},
               {"click_lines", counts.click_lines},
               {"passed_over", counts.passed_over},
               {"held", counts.held()},
               {"positives", counts.positives},
               {"r", state.sampler.r},
               {"model_version", state.model.head.version}};
  json.update(quality_json(state.quality.lifetime().summary()));
  json["recent"] = recent_json(state.quality.recent());
  json["as_served"] = quality_json(state.as_served.lifetime().summary());
  json["as_served"]["recent"] = recent_json(state.as_served.recent());
  json["as_served"]["judged"] = tally_json(state.record.total().tally);
  json["label_delay"] = {
      {state.label_delay.in_seconds ? "seconds" : "events", state.label_delay.length}};
  json["model_restarts"] = state.counts.restarts;
  for (std::size_t cause = 0; cause < cause_names.size(); ++cause) {
    json["rejected_by_cause"][std::string(cause_names[cause])] = counts.rejected[cause];
  }
  json["events"] = events_json(counts);
  json["sampling"] = sampling_json(state.sampler);
  json["upstream_r"] = state.upstream_r;
  json["table"] = {{"slots", state.model.slots}, {"used", state.model.slots_used}};
  json["slices"] = slices_json(state.slices);
  json["join"] = join_json(state.join);
  if (state.join.attribution.on()) json["attribution"] = attribution_json(state.join);
  json["guard"] = guard_json(state);
  json.update(role_json(state.role));
  if (!state.role.from.empty()) json["comparison"] = contest_json(state.contest);
  return json;
}

Json fields_json(const std::vector<FieldReport>& fields) {
  const auto shares_json = [](const FieldReport::Shares& shares) {
    return Json{{"absent", shares.absent}, {"unknown", shares.unknown}};
  };
  Json json = Json::array();
  for (const FieldReport& one : fields) {
    json.push_back({{"field", one.field},
                    {"spread", one.spread},
                    {"events", shares_json(one.of_events)},
                    {"queries", one.of_queries ? shares_json(*one.of_queries) : Json()}});
    if (one.gain) json.back()["gain"] = *one.gain;
  }
  return json;
}

std::string json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace clickodds
