#include "core/learning/weigher.hpp"

#include <algorithm>
#include <cmath>

namespace clickodds {

float Weigher::admit(bool label, float weight) {
  // One event with a mistaken weight cannot move p by more than a few percent. Heavy events that
  // keep coming raise the limit by this factor each, so the second or third counts in full.
  constexpr double most_over_heaviest = 32;
  constexpr std::uint64_t first_events = 16;  // Too few to say what is usual.
  constexpr double remembered_for_mean = 1000;
  constexpr double remembered_for_heaviest = 10'000;

  Usual& usual = by_label[label ? 1 : 0];
  if (++usual.count > first_events && weight > most_over_heaviest * usual.heaviest) {
    weight = static_cast<float>(most_over_heaviest * usual.heaviest);
    ++cut;
  }
  usual.heaviest = std::max<double>(usual.heaviest * (1 - 1 / remembered_for_heaviest), weight);
  if (weight != usual.mean) {
    usual.mean += (weight - usual.mean) / std::min<double>(usual.count, remembered_for_mean);
    // Once it has all but arrived, spare every later event a logarithm.
    if (std::abs(usual.mean - weight) < 1e-3 * weight) usual.mean = weight;
  }
  return weight;
}

Target Weigher::target_of(const Example& example, Correction correction) const {
  const auto& [negatives, clicks] = by_label;
  const bool label = example.label();
  const double thinning = double{example.upstream_r} * example.r;
  Target target{
      .label = label, .weight = example.weight, .unit = std::min(negatives.mean, clicks.mean)};
  if (negatives.mean != clicks.mean) {
    target.weight *= target.unit / by_label[label ? 1 : 0].mean;
    target.odds = negatives.mean / clicks.mean;
  }
  if (correction == Correction::offset) target.odds *= thinning;
  if (correction == Correction::weight && !label) target.weight *= thinning;
  if (target.odds != 1) target.offset = std::log(target.odds);
  return target;
}

}  // namespace clickodds
