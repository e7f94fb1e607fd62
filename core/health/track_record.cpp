#include "core/health/track_record.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "core/base/logistic.hpp"
#include "core/health/misfit.hpp"

namespace clickodds {
namespace {

using Stretch = TrackRecord::Stretch;

Stretch sum_of_stretches(std::span<const Stretch> stretches) {
  Stretch sum;
  for (const Stretch& stretch : stretches) sum += stretch;
  return sum;
}

Stretch without_the_worst(std::span<const Stretch> all, std::size_t excused, auto fault) {
  std::vector sorted(all.begin(), all.end());
  std::ranges::sort(sorted, std::greater{}, fault);
  return sum_of_stretches(std::span(sorted).subspan(std::min(excused, sorted.size())));
}

}  // namespace

Stretch& Stretch::operator+=(const Stretch& b) {
  tally += b.tally;
  loss += b.loss;
  variance += b.variance;
  click_rows += b.click_rows;
  expected_rows += b.expected_rows;
  negative_rows += b.negative_rows;
  return *this;
}

double Stretch::normalized_entropy() const {
  return loss / tally.events / entropy(tally.clicks / tally.events);
}

void TrackRecord::add(double p, bool label, double weight, double share) {
  Stretch& open = stretches.back();
  const double error = weight * (label ? 1 - p : p);
  open.tally.add(p, label, weight);
  open.loss += weight * log_loss(p, label);
  open.variance += error * error;
  (label ? open.click_rows : open.negative_rows) += 1;
  open.expected_rows += p * share;
  if (std::max(open.click_rows, open.expected_rows) < clicks_per_stretch) return;
  if (full()) stretches.erase(stretches.begin());
  stretches.emplace_back();
}

void TrackRecord::forget_latest() {
  if (stretches.size() > 1) stretches.pop_back();
  stretches.back() = {};
}

Stretch TrackRecord::total() const {
  return sum_of_stretches(stretches);
}

// With g each stretch's gap and n their number, Student's t is  (sum of g) / sqrt(n var g).
bool TrackRecord::miscalibrated() const {
  constexpr double tolerance = 0.1;  // Bids are off by as much as p is.
  constexpr double least_t = 4;      // An even error must fill half of the record to reach this.
  constexpr std::size_t enough_stretches = 5;  // More than a flush of 1,000 clicks fills.
  if (stretches.size() < enough_stretches) return false;
  const Stretch all = total();
  const double sign = all.tally.expected > all.tally.clicks ? 1 : -1;
  const auto gap = [&](const Stretch& s) { return sign * (s.tally.expected - s.tally.clicks); };
  const auto n = static_cast<double>(stretches.size());
  double squares = 0;
  for (const Stretch& stretch : stretches) squares += std::pow(gap(stretch) - gap(all) / n, 2);
  return gap(all) > tolerance * all.tally.clicks && beyond_chance(all.tally, all.variance) &&
         gap(all) > least_t * std::sqrt(n * squares / (n - 1));
}

bool TrackRecord::worse_than_constant(double flush) const {
  // A model of features that say nothing is a percent or two over 1, which is no fault of its own.
  constexpr double limit = 1.05;
  // The constant is the record's own rate, which is rough from fewer non-clicks or flushes.
  constexpr double enough_negatives = 200;
  constexpr double enough_flushes = 8;
  const Stretch all = total();
  if (all.click_rows <= enough_flushes * flush || all.negative_rows < enough_negatives)
    return false;
  const double rate = all.tally.clicks / all.tally.events;
  const auto excess = [&](const Stretch& s) {
    const double negatives = s.tally.events - s.tally.clicks;
    return s.loss + limit * (s.tally.clicks * std::log(rate) + negatives * std::log1p(-rate));
  };
  // A lump in the traffic moves the loss far less than the count, so a short record will do.
  const std::size_t excused = 1 + stretches.size() / 4;
  return excess(all) > 0 && excess(without_the_worst(stretches, excused, excess)) > 0;
}

bool TrackRecord::without_clicks() const {
  constexpr double enough = 50;  // A learner that gets no clicks soon expects no more.
  const Stretch all = total();
  return all.click_rows == 0 && std::min(all.expected_rows, all.negative_rows) > enough;
}

bool TrackRecord::only_clicks() const {
  return full() && total().negative_rows == 0;
}

}  // namespace clickodds
