#include "core/join/attribution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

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

}  // namespace

void Attribution::configure(const AttributionSettings& next) {
  settings = next;
  // What a model knew before its first look owes nothing to the shares.
  if (groups[first].looks == 0) adopt_shares();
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

// The chance of the label has the odds  p f / (1 - p F).
double Attribution::rate_of(Look look, double p) const {
  double so_far = 0;
  for (std::size_t i = 0; i <= look; ++i) so_far += groups[i].share;
  p = std::min(p, 0.999);
  return groups[look].share * (1 - p) / (1 - p * so_far);
}

void Attribution::count_delay(Look look, double seconds) {
  Delays& delays = groups[look].delays;
  const double bin = bins_per_doubling * std::log2(std::max(seconds, 1.0));
  ++delays[static_cast<std::size_t>(std::min<double>(bin, delays.size() - 1))];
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
