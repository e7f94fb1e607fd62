#include "server/health/model_reasons.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/base/text.hpp"
#include "core/health/misfit.hpp"
#include "server/reports/text.hpp"

namespace clickodds {
namespace {

/// `ratio` is p over what it should be.
std::string how_far_off(double ratio) {
  if (!std::isfinite(ratio)) return "far too high";
  if (ratio >= 2) return fmt::format("{:.1f} times too high", ratio);
  return fmt::format("{:.0f}% too {}", 100 * std::abs(ratio - 1), ratio > 1 ? "high" : "low");
}

std::string clicks_against(double clicks, double expected) {
  return fmt::format("{} clicks came where {} were expected", count_text(clicks),
                     count_text(expected));
}

std::string describe_slice(const WrongSlice& slice) {
  return fmt::format("{}={}, where p is {} ({})", excerpt(slice.field), excerpt(slice.value),
                     how_far_off(slice.tally.calibration()),
                     clicks_against(slice.tally.clicks, slice.tally.expected));
}

Reason hold_reason(const Guard& guard) {
  const bool stall = guard.hold == Guard::Hold::stall;
  const Guard::Span& seen = guard.episode.total;
  return {stall ? Trouble::clicks_stalled : Trouble::click_flood,
          fmt::format("{}, so the guard has stopped learning, and the last good model is served. "
                      "Check the click feed{}: the hold ends by itself when that is mended. Only "
                      "if the new rate is real, POST /v1/guard/resume, or use --no-guard.",
                      clicks_against(seen.clicks, seen.expected),
                      stall ? "" : " for a bot, a replay, or thinning without upstream_r"),
          Warning::guard_hold};
}

Reason stall_reason(double clicks, double due, std::optional<std::uint64_t> sound_checkpoint) {
  const std::string remedy =
      sound_checkpoint
          ? fmt::format(R"(go back to checkpoint {0}, from before it broke: POST /v1/rollback )"
                        R"({{"checkpoint":{0}}})",
                        *sound_checkpoint)
          : "use a model file from before it broke, since there is no warm checkpoint from then";
  return {Trouble::clicks_stalled,
          fmt::format("Clicks have stopped: {}. The guard does not hold, so p falls with them. "
                      "Check the click feed, and then {}.",
                      clicks_against(clicks, due), remedy)};
}

std::optional<Reason> feed_reason(const Figures& state, bool ready,
                                  std::optional<std::uint64_t> sound) {
  if (state.guard.hold != Guard::Hold::none) return hold_reason(state.guard);
  if (state.pace.stalled) return stall_reason(state.pace.since.clicks, state.pace.due(), sound);
  const TrackRecord::Stretch recent = state.record.total();
  if (ready && state.record.without_clicks()) return stall_reason(0, recent.tally.expected, sound);
  if (!state.record.only_clicks()) return {};
  return Reason{Trouble::click_flood,
                fmt::format("The last {} events were all clicks, and p rises with them. Check that "
                            "the non-clicks are still being sent.",
                            count_text(recent.click_rows))};
}

std::string waiting_impressions(const Figures& state) {
  if (state.join.pending == 0) return {};
  return fmt::format(" {} impressions wait for their windows to end.",
                     count_text(state.join.pending));
}

Reason not_ready_reason(const Figures& state) {
  if (state.counts.received == 0) {
    return {Trouble::not_ready, "No events have come yet. Try: clickodds send FILE"};
  }
  return {Trouble::not_ready,
          fmt::format("The model has learned {} clicks, which are too few to bid on.{} It needs "
                      "--ready-after clicks, or a trained --model.",
                      count_text(state.model.head.clicks), waiting_impressions(state))};
}

std::optional<Reason> untrained_reason(const Figures& state) {
  const ModelHead& head = state.model.head;
  const bool fitted = head.pretrained && state.model.trained;
  if (fitted || (head.clicks > 0 && head.clicks < head.updates)) return {};
  const std::string what =
      head.updates == 0 ? "The model has learned nothing"
                        : fmt::format("{} of the {} events learned are clicks",
                                      head.clicks == 0 ? "None" : "All", count_text(head.updates));
  return Reason{Trouble::untrained,
                fmt::format("{}, so its p means nothing.{} Do not bid on it until it has learned "
                            "both clicks and non-clicks.",
                            what, waiting_impressions(state))};
}

std::string_view first_remedy(const Figures& state) {
  if (state.sampler.settings.correction == Correction::none) {
    return "Leave out --correction none, with which p is that of the sampled events.";
  }
  if (!state.model.is_bayesian) {
    return "Try another --learning-rate, or the optimizer auto, which needs none.";
  }
  return "Look in the history for what changed, and check any served_p that is sent.";
}

void check_served_p(const Figures& state, Reasons& reasons) {
  const TrackRecord::Stretch recent = state.record.total();
  const std::optional<WrongSlice> slice = worst_slice(state.slices);
  if (state.record.miscalibrated()) {
    reasons.push_back(
        {Trouble::miscalibrated,
         fmt::format("The served p is {}: {}. {}{}", how_far_off(recent.tally.calibration()),
                     clicks_against(recent.tally.clicks, recent.tally.expected),
                     first_remedy(state),
                     slice ? fmt::format(" The worst slice is {}.", describe_slice(*slice)) : "")});
  } else if (slice && state.record.full()) {  // Until then, a model's first guesses weigh on it.
    reasons.push_back({Trouble::slice_miscalibrated,
                       fmt::format("The worst slice is {}. Check that its clicks are tracked like "
                                   "the others', and what changed in its traffic.",
                                   describe_slice(*slice))});
  }
  if (state.record.worse_than_constant(state.pace.flush())) {
    reasons.push_back({Trouble::worse_than_constant,
                       fmt::format("The served p is worse than one p for all events would be: its "
                                   "normalized entropy is {:.2f}, and should be under 1. {}",
                                   recent.normalized_entropy(), first_remedy(state))});
  }
}

}  // namespace

void check_model(const Figures& state, bool ready, Reasons& reasons,
                 std::optional<std::uint64_t> sound_checkpoint) {
  const std::optional<Reason> unfit = ready ? untrained_reason(state) : not_ready_reason(state);
  const std::optional<Reason> feed = feed_reason(state, !unfit, sound_checkpoint);
  if (unfit) reasons.push_back(*unfit);
  if (feed) reasons.push_back(*feed);
  if (!unfit && !feed) check_served_p(state, reasons);
  if (const Attribution& late = state.join.attribution; late.on() && !late.learned()) {
    reasons.push_back(
        {Trouble::early_share_assumed,
         fmt::format("Too few impressions have seen the attribution window out, so p assumes that "
                     "{:.0f}% of conversions come within the join window, and is as far off as "
                     "that is. Check --early-share against your past data.",
                     100 * late.early_share())});
  }

  const std::size_t slots = state.model.slots;
  if (state.model.slots_used > slots / 2) {
    reasons.push_back({Trouble::table_crowded,
                       fmt::format("The weight table is crowded: {} of its {} slots are in use, so "
                                   "rare values lose their weights. Raise --bits, or --ignore ids.",
                                   count_text(state.model.slots_used), count_text(slots)),
                       Warning::crowded_table});
  }
}

void check_late_clicks(const ClickCounts& before, const ClickCounts& now, Reasons& reasons) {
  constexpr std::uint64_t enough = 20;
  constexpr double tolerance = 0.1;  // That of calibration, which cannot see these clicks.
  const ClickCounts clicks{.joined = now.joined - before.joined,
                           .early = now.early - before.early,
                           .late = now.late - before.late};
  if (clicks.late < enough || clicks.late_ratio() <= tolerance) return;
  reasons.push_back({Trouble::late_clicks,
                     fmt::format("{:.0f}% of clicks come too late for --join-window, or for any "
                                 "--attribution-window, and p leaves them out. Lengthen it, or "
                                 "find what delays the click feed.",
                                 100 * clicks.late_ratio()),
                     Warning::late_clicks});
}

void check_fields(const FieldSkew& skew, Reasons& reasons) {
  constexpr std::size_t most_named = 3;
  constexpr double tolerance = 0.1;  // That of calibration.
  if (skew.fields.empty()) return;
  std::string text;
  for (const auto& [field, of_events, of_queries] : skew.fields | std::views::take(most_named)) {
    text += fmt::format("The field {} is in {:.0f}% of queries but {:.0f}% of events. ",
                        excerpt(field), 100 * of_queries, 100 * of_events);
  }
  if (skew.fields.size() > most_named) {
    text += fmt::format("{} more fields differ too. ", skew.fields.size() - most_named);
  }
  const bool shifts_p = std::abs(skew.p_ratio - 1) > tolerance;
  reasons.push_back(
      {shifts_p ? Trouble::skewed_queries : Trouble::field_mismatch,
       fmt::format("{}That makes {}, which calibration cannot show. Send the same fields in both.",
                   text,
                   shifts_p ? "the queries' p about " + how_far_off(skew.p_ratio)
                            : "single queries' p wrong, though not their mean")});
}

}  // namespace clickodds
