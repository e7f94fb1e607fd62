#include "server/health/model_reasons.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/base/text.hpp"
#include "core/health/misfit.hpp"
#include "server/reports/text.hpp"

namespace clickodds {
namespace {

std::string clicks_against(double clicks, double expected) {
  return fmt::format("{} clicks came where {} were expected", count_text(clicks),
                     count_text(expected));
}

std::string describe_slice(const WrongSlice& slice) {
  return fmt::format("{}={}, where p is {} ({})", excerpt(slice.field), excerpt(slice.value),
                     how_far_off(slice.tally.calibration()),
                     clicks_against(slice.tally.clicks, slice.tally.expected));
}

std::string describe_burst(const Figures& state) {
  std::vector<std::string> names;
  names.reserve(state.burst.size());
  for (const auto& [field, value] : state.burst)
    names.push_back(fmt::format("{}={}", excerpt(field), excerpt(value)));
  if (names.empty()) return {};
  return fmt::format(" Many of the clicks have {}.", fmt::join(names, " and "));
}

Reason hold_reason(const Figures& state) {
  const Guard& guard = state.guard;
  const bool stall = guard.hold == Guard::Hold::stall;
  const Guard::Span& seen = guard.episode.total;
  return {stall ? Trouble::clicks_stalled : Trouble::click_flood,
          fmt::format("{}, so the guard has stopped learning, and the last good model is served. "
                      "Check the click feed{}: the hold ends by itself when that is mended. Only "
                      "if the new rate is real, POST /v1/guard/resume, or use --no-guard.{}",
                      clicks_against(seen.clicks, seen.expected),
                      stall ? "" : " for a bot, a replay, or thinning without upstream_r",
                      stall ? "" : describe_burst(state)),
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
  if (state.guard.hold != Guard::Hold::none) return hold_reason(state);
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
    return {Trouble::not_ready, "No events have come yet."};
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

void check_leaks(std::span<const Leaks::Suspect> leaks, Reasons& reasons) {
  constexpr std::size_t most_named = 8;
  for (const bool have : {true, false}) {
    std::vector<std::string> fields;
    for (const Leaks::Suspect& one : leaks) {
      if (one.clicks_have_it == have) fields.push_back(excerpt(one.field));
    }
    if (fields.empty()) continue;
    reasons.push_back(
        {Trouble::label_leak,
         fmt::format(
             "Only clicks {} the field{} {}{}. That gives the label away, so the model is not "
             "learning from {}. Send the same fields with clicks and non-clicks, or use --ignore.",
             have ? "have" : "lack", fields.size() > 1 ? "s" : "",
             fmt::join(fields | std::views::take(most_named), ", "),
             fields.size() > most_named ? " and more" : "", fields.size() > 1 ? "them" : "it")});
  }
}

/// The few that misplace the most clicks.
void check_jumps(const Jumps& jumps, const When& when, Reasons& reasons) {
  constexpr std::size_t most_named = 3;
  std::vector<Jump> lasting = jumps.list;
  std::erase_if(lasting, [](const Jump& jump) { return jump.over; });
  std::ranges::stable_sort(lasting, std::greater{},
                           [](const Jump& jump) { return std::abs(jump.clicks - jump.expected); });
  for (const Jump& jump : lasting | std::views::take(most_named))
    reasons.push_back(jump_reason(jump, when));
}

/// A stream's first clicks are for impressions from before it began, so a few mean nothing.
void check_unmatched_clicks(std::uint64_t unmatched, std::uint64_t matched, Reasons& reasons) {
  constexpr std::uint64_t enough = 100;
  constexpr double tolerance = 0.2;
  const double share = static_cast<double>(unmatched) / static_cast<double>(unmatched + matched);
  if (unmatched < enough || share <= tolerance) return;
  reasons.push_back(
      {Trouble::unmatched_clicks,
       fmt::format("{} of the clicks name no impression that has come. If their ids "
                   "are spelled otherwise than the impressions', p is too low by as "
                   "much. Compare the ids, and see that all impressions are sent, and that any "
                   "outcome which the model is given comes within the join window.",
                   percent_text(share))});
}

}  // namespace

Reason jump_reason(const Jump& jump, const When& when) {
  const bool fell = jump.clicks < jump.expected;
  const double ratio = jump.clicks / jump.expected;
  const std::string whose = jump.of == Jump::Of::all ? "all traffic"
                            : jump.of == Jump::Of::sender
                                ? "the sender " + excerpt(jump.name)
                                : fmt::format("{}={}", excerpt(jump.field), excerpt(jump.name));
  const std::string change = fell ? fmt::format("fell by {:.0f}%", 100 * (1 - ratio))
                             : std::isfinite(ratio) ? fmt::format("rose {:.1f} times", ratio)
                                                    : "rose";
  const std::string time = when ? when(jump.after_clicks) : "";
  return {jump.of == Jump::Of::all ? Trouble::rate_step : Trouble::slice_jump,
          fmt::format(
              "The click rate of {} {} in one step, {}: since then, {} at the earlier rate. "
              "The model follows that, so unless it is real, p is as far off. {}.",
              whose, change,
              time.empty() ? fmt::format("after the first {} clicks", count_text(jump.after_clicks))
                           : time,
              clicks_against(jump.clicks, jump.expected),
              fell ? "Check that its clicks are still being reported"
                   : "Look for a bot, or for lost non-clicks")};
}

void check_model(const Figures& state, bool ready, Reasons& reasons,
                 std::optional<std::uint64_t> sound_checkpoint, const When& when) {
  const std::optional<Reason> unfit = ready ? untrained_reason(state) : not_ready_reason(state);
  const std::optional<Reason> feed = feed_reason(state, !unfit, sound_checkpoint);
  if (unfit) reasons.push_back(*unfit);
  if (feed) reasons.push_back(*feed);
  if (!unfit && !feed) check_served_p(state, reasons);
  check_leaks(state.leaks, reasons);
  check_jumps(state.jumps, when, reasons);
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

void check_lost_clicks(const ClickCounts& before, const ClickCounts& now, Reasons& reasons) {
  constexpr std::uint64_t enough = 20;
  constexpr double tolerance = 0.1;  // That of calibration, which cannot see these clicks.
  const ClickCounts clicks{.joined = now.joined - before.joined,
                           .early = now.early - before.early,
                           .late = now.late - before.late};
  check_unmatched_clicks(now.unmatched - before.unmatched,
                         clicks.joined + clicks.early + clicks.late, reasons);
  if (clicks.late < enough || clicks.late_ratio() <= tolerance) return;
  reasons.push_back({Trouble::late_clicks,
                     fmt::format("{:.0f}% of clicks come too late for --join-window, or for any "
                                 "--attribution-window, and p leaves them out. Lengthen it, or "
                                 "find what delays the click feed.",
                                 100 * clicks.late_ratio()),
                     Warning::late_clicks});
}

void check_fields(const FieldSkew& skew, Reasons& reasons) {
  if (skew.empty()) return;
  reasons.push_back(
      {skew.spoils_p() ? Trouble::skewed_queries : Trouble::field_mismatch, skew.message()});
}

}  // namespace clickodds
