#include "core/join/attribution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace clickodds {
namespace {

// A guess counts for so many conversions, which would give a share to about 15%.
constexpr double trust_in_guess = 50;
// So many give a share to 1%, and still follow a change of advertisers.
constexpr double remembered_conversions = 10'000;
constexpr double bins_per_doubling = 4;

double total(const Attribution::Delays& delays) {
  return std::reduce(delays.begin(), delays.end());
}

/// Of the conversions that have come by this look, the share that had come by the one before.
double share_sooner(const Attribution::AgeGroup& group, double guess) {
  const double seen = group.sooner + group.own;
  // The guess gives way faster than a prior would, since it may be far off.
  const double trust = trust_in_guess * trust_in_guess / (trust_in_guess + seen);
  return (group.sooner + trust * guess) / (seen + trust);
}

double bin_of(double seconds) {
  constexpr double last_bin = std::tuple_size_v<Attribution::Delays> - 1;
  return std::min(bins_per_doubling * std::log2(std::max(seconds, 1.0)), last_bin);
}

/// Of the delays between `from` and `to`, the part that is at most `seconds`.
double part_within(const Attribution::Delays& delays, double from, double to, double seconds) {
  if (seconds >= to) return 1;
  if (seconds <= from) return 0;
  if (total(delays) < trust_in_guess)
    return from == 0 ? seconds / to : std::log(seconds / from) / std::log(to / from);
  const double bin = bin_of(seconds);
  const auto whole = static_cast<std::size_t>(bin);
  const double before = std::reduce(delays.begin(), delays.begin() + whole);
  return (before + (bin - std::floor(bin)) * delays[whole]) / total(delays);
}

}  // namespace

void Attribution::configure(const AttributionSettings& next) {
  settings = next;
  // What a model knew before its first look owes nothing to the shares.
  if (groups[first].looks == 0) adopt_shares();
}

double Attribution::share_within(double seconds, double join_window) const {
  constexpr double least = 0.001;
  if (!on()) return 1;
  double share = 0;
  for (double from = 0; const Look look : {first, middle, last}) {
    const double to = age_at(look, join_window);
    share += groups[look].share * part_within(groups[look].delays, from, to, seconds);
    from = to;
  }
  return std::max(share, least);
}

// What the model knows under any windows is p F(w), the chance of a conversion within the new join
// window w. So its past counts as first looks with the share F(w), and `adopt_shares` then moves
// the level: at once where the old delays tell the new shares, and else as those are learned.
double Attribution::change_windows(double join_window, double next_join_window,
                                   AttributionSettings next, std::uint64_t impressions) {
  constexpr std::uint64_t most_looks = 1'000'000;  // Real looks must outweigh them in time.
  const Attribution old = std::exchange(*this, {next, Attribution{}.groups, late_conversions});
  const auto by = [&](Look look) {
    return old.share_within(age_at(look, next_join_window), join_window);
  };
  if (!on()) return std::log(by(first));

  if (old.on() &&
      next.early_share == old.settings.early_share)  // That was said of the old windows.
    settings.early_share = std::clamp(by(first) / by(last), 0.001, 0.999);
  for (const Look look : {middle, last}) {
    if (age_at(look, next_join_window) > old.settings.window) continue;
    const double seen = old.groups[look].sooner + old.groups[look].own;
    groups[look].sooner = seen * by(look == last ? middle : first) / by(look);
    groups[look].own = std::max(0.0, seen - groups[look].sooner);
  }
  groups[first].share = by(first);
  groups[first].looks = std::clamp<std::uint64_t>(impressions, 1, most_looks);
  return adopt_shares();
}

double Attribution::age_at(Look look, double join_window) const {
  if (look == middle) return std::sqrt(join_window * settings.window);
  return look == first ? join_window : settings.window;
}

bool Attribution::learned() const {
  return groups[last].sooner + groups[last].own > 4 * trust_in_guess;  // The guess then has 5%.
}

// The middle look is learned from long before the last, and the setting fills in what is left.
std::array<double, 3> Attribution::latest_shares() const {
  const double early = settings.early_share;
  const double first_of_two = share_sooner(groups[middle], early / std::midpoint(early, 1.0));
  const double nearly_all = std::lerp(early, 1.0, 0.98);
  const double two = share_sooner(groups[last], std::min(early / first_of_two, nearly_all));
  return {two * first_of_two, two * (1 - first_of_two), 1 - two};
}

// The chance of the label has the odds  p f / (p (1 - F) + (1 - p) / u), where the sender has kept
// 1 in u of the impressions that never convert. Those that convert later were not thinned.
double Attribution::rate_of(Look look, double p, double upstream_r) const {
  double so_far = 0;
  for (std::size_t i = 0; i <= look; ++i) so_far += groups[i].share;
  p = std::min(p, 0.999);
  return groups[look].share * (1 - p) * upstream_r /
         (1 - p * so_far + (upstream_r - 1) * p * (1 - so_far));
}

void Attribution::count_delay(Look look, double seconds) {
  Delays& delays = groups[look].delays;
  ++delays[static_cast<std::size_t>(bin_of(seconds))];
  if (total(delays) <= 2 * remembered_conversions) return;
  for (double& count : delays) count /= 2;
}

void Attribution::count_look(Look look, bool converted_sooner, bool converted) {
  AgeGroup& group = groups[look];
  ++group.looks;
  if (!converted) return;
  ++(converted_sooner ? group.sooner : group.own);
  late_conversions += converted_sooner || look == first ? 0 : 1;
  const double kept = std::min(1.0, remembered_conversions / (group.sooner + group.own));
  group.sooner *= kept;
  group.own *= kept;
}

double Attribution::adopt_shares() {
  const std::array shares = latest_shares();
  double seen_before = 0;
  double seen_now = 0;
  for (std::size_t i = 0; AgeGroup& group : groups) {
    seen_before += static_cast<double>(group.looks) * group.share;
    group.share = shares[i++];
    seen_now += static_cast<double>(group.looks) * group.share;
  }
  return seen_before == seen_now ? 0 : std::log(seen_before / seen_now);
}

double Attribution::delay_quantile(double share) const {
  Delays all{};
  for (const AgeGroup& group : groups) {
    const double count = total(group.delays);
    if (count == 0) continue;
    for (std::size_t bin = 0; bin < all.size(); ++bin)
      all[bin] += group.delays[bin] * group.share / count;
  }
  double left = share;
  for (std::size_t bin = 0; bin < all.size(); ++bin) {
    if (all[bin] >= left)
      return std::exp2((static_cast<double>(bin) + left / all[bin]) / bins_per_doubling);
    left -= all[bin];
  }
  return NAN;
}

}  // namespace clickodds
