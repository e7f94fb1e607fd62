#include "core/join/attribution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace clickodds {
namespace {

// The setting counts for so many conversions, which would give F to about 15%.
constexpr double trust_in_setting = 50;
// So many give F to 1%, and still follow a change of advertisers.
constexpr double remembered_conversions = 10'000;
constexpr double bins_per_doubling = 4;

double total(const Attribution::Delays& delays) {
  return std::reduce(delays.begin(), delays.end());
}

}  // namespace

bool Attribution::learned() const {
  return early + late > trust_in_setting;
}

double Attribution::early_share() const {
  // The setting gives way faster than a prior would, since it may be far off.
  const double trust = trust_in_setting * trust_in_setting / (trust_in_setting + early + late);
  return (early + trust * settings.early_share) / (early + late + trust);
}

// With o the odds of p:   p F / (1 - p F) = o F / (1 + o (1 - F)).
double Attribution::first_look_rate(double p) const {
  p = std::min(p, 0.999);
  return share_in_force * (1 - p) / (1 - p * share_in_force);
}

void Attribution::count_delay(double seconds, bool is_early) {
  Delays& delays = is_early ? early_delays : late_delays;
  const double bin = bins_per_doubling * std::log2(std::max(seconds, 1.0));
  ++delays[static_cast<std::size_t>(std::min<double>(bin, delays.size() - 1))];
  if (total(delays) <= 2 * remembered_conversions) return;
  for (double& count : delays) count /= 2;
}

void Attribution::count_mature(bool is_early) {
  ++(is_early ? early : late);
  late_conversions += is_early ? 0 : 1;
  const double kept = std::min(1.0, remembered_conversions / (early + late));
  early *= kept;
  late *= kept;
}

double Attribution::adopt_share() {
  const auto seen_share = [this](double share) {
    return static_cast<double>(first_looks) * share +
           static_cast<double>(second_looks) * (1 - share);
  };
  const double before = std::exchange(share_in_force, early_share());
  return before == share_in_force || first_looks == 0
             ? 0
             : std::log(seen_share(before) / seen_share(share_in_force));
}

double Attribution::delay_quantile(double share) const {
  const double early_total = total(early_delays);
  const double late_total = total(late_delays);
  const double early_weight = early_total > 0 ? share_in_force / early_total : 0;
  const double late_weight = late_total > 0 ? (1 - share_in_force) / late_total : 0;
  double left = share;
  for (std::size_t bin = 0; bin < early_delays.size(); ++bin) {
    const double here = early_delays[bin] * early_weight + late_delays[bin] * late_weight;
    if (here >= left)
      return std::exp2((static_cast<double>(bin) + left / here) / bins_per_doubling);
    left -= here;
  }
  return NAN;
}

}  // namespace clickodds
