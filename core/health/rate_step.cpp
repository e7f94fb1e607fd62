#include "core/health/rate_step.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace clickodds {
namespace {

// The period between these holds the step, and so is like neither side.
constexpr std::size_t periods_before = 5;
constexpr std::size_t periods_after = 4;

LabelCounts counts_of_value(const Period& period, std::uint32_t hash) {
  const auto found = std::ranges::find(period.busiest, hash, &Period::Value::hash);
  return found == period.busiest.end() ? LabelCounts{} : found->counts;
}

struct Sides {
  LabelCounts before;
  LabelCounts after;

  static Sides of(const std::deque<Period>& periods, auto counts_in) {
    Sides sides;
    for (std::size_t i = 0; i < periods.size(); ++i) {
      if (i < periods_before) sides.before = sides.before.plus(counts_in(periods[i]));
      if (i > periods_before) sides.after = sides.after.plus(counts_in(periods[i]));
    }
    return sides;
  }

  [[nodiscard]] double log_ratio() const { return std::log(after.odds() / before.odds()); }

  /// Whether these events are enough to show a step in this direction, and do not.
  [[nodiscard]] bool deny_step(double sign) const {
    constexpr float enough_rows = 60;
    const bool telling =
        std::min({before.click_rows, before.negative_rows, after.negative_rows}) >= enough_rows;
    return telling && sign * log_ratio() < std::log(1.25);
  }
};

/// Whether the value replaced most of the traffic at the step, or has the step to itself.
bool accounts_for_step(const std::deque<Period>& periods, std::uint32_t hash, double sign) {
  const auto share_in = [&](const Period& period) {
    return counts_of_value(period, hash).negatives / period.all.negatives;
  };
  // The step may lie at the very end of a period, so the next but one on each side counts too.
  for (const std::size_t away : {1, 2}) {
    const double change =
        share_in(periods[periods_before + away]) - share_in(periods[periods_before - away]);
    if (std::abs(change) > 0.4) return true;
  }
  const auto with = [&](const Period& period) { return counts_of_value(period, hash); };
  const auto without = [&](const Period& period) { return period.all.plus(with(period), -1); };
  return Sides::of(periods, with).deny_step(sign) || Sides::of(periods, without).deny_step(sign);
}

}  // namespace

void RateStep::add(Period period, Jumps& jumps) {
  Jump* const step = jumps.find(Jump::Of::all, 0);
  if (step == nullptr) {
    periods.push_back(std::move(period));
    if (periods.size() <= periods_before + periods_after) return;
    find_step(jumps);
    if (!periods.empty()) periods.pop_front();
    return;
  }
  constexpr std::uint32_t patience = 200;  // Then it is the new rate.
  const auto distance = [&](double odds) { return std::abs(std::log(period.all.odds() / odds)); };
  mended_for = distance(odds_before) < distance(odds_after) ? mended_for + 1 : 0;
  step->over = mended_for == 2 || ++lasted == patience;
  step->clicks += period.all.clicks;
  step->expected += period.all.negatives * odds_before;
}

void RateStep::find_step(Jumps& jumps) {
  constexpr double least_step = 1.7;
  constexpr double least_gap = 1.35;  // Between any period before it and any after.
  const Sides sides = Sides::of(periods, [](const Period& period) { return period.all; });
  if (!(std::abs(sides.log_ratio()) > std::log(least_step))) return;
  const double sign = sides.log_ratio() > 0 ? 1 : -1;
  for (const Period& before : periods | std::views::take(periods_before)) {
    for (const Period& after : periods | std::views::drop(periods_before + 1)) {
      if (sign * std::log(after.all.odds() / before.all.odds()) < std::log(least_gap)) return;
    }
  }
  for (const Period& period : periods) {
    const auto accounts = [&](const Period::Value& v) {
      return accounts_for_step(periods, v.hash, sign);
    };
    if (std::ranges::any_of(period.busiest, accounts)) return;
  }

  Jump* const step = jumps.begin(Jump::Of::all, 0);
  if (step == nullptr) return;
  odds_before = sides.before.odds();
  odds_after = sides.after.odds();
  lasted = mended_for = 0;
  const Period& between = periods[periods_before];
  const double part_before =
      std::clamp((between.all.odds() - odds_after) / (odds_before - odds_after), 0.0, 1.0);
  const double of_its_clicks = std::min(part_before * odds_before / between.all.odds(), 1.0);
  step->after_clicks = between.after_clicks + std::llround(of_its_clicks * between.all.click_rows);
  step->clicks = sides.after.clicks;
  step->expected = sides.after.negatives * odds_before;
  periods.clear();
}

}  // namespace clickodds
