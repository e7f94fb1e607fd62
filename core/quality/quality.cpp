#include "core/quality/quality.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/logistic.hpp"

namespace clickodds {
namespace {

double ratio_or_nan(double numerator, double denominator) {
  return denominator > 0 ? numerator / denominator : NAN;
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  events += other.events;
  clicks += other.clicks;
  expected += other.expected;
  return *this;
}

double Tally::calibration() const {
  return ratio_or_nan(expected, clicks);
}

void Quality::add(double z, double p, bool label, double weight) {
  total.add(p, label, weight);
  loss += weight * log_loss(p, label);
  bins[bin_of(z)].add(p, label, weight);
}

std::size_t Quality::bin_of(double z) {
  const double bin = std::clamp((z - lowest_logit) * bins_per_logit, 0.0, bin_count - 1.0);
  return static_cast<std::size_t>(bin);
}

Quality& Quality::operator+=(const Quality& other) {
  total += other.total;
  loss += other.loss;
  for (std::size_t i = 0; i < bin_count; ++i) bins[i] += other.bins[i];
  return *this;
}

void Quality::clear() {
  total = {};
  loss = 0;
  std::ranges::fill(bins, Tally{});
}

QualitySummary Quality::summary() const {
  double negatives_below = 0;
  double ordered_pairs = 0;
  for (const Tally& bin : bins) {
    const double negatives = bin.events - bin.clicks;
    ordered_pairs += bin.clicks * (negatives_below + negatives / 2);
    negatives_below += negatives;
  }
  const double log_loss = ratio_or_nan(loss, total.events);
  return {
      .tally = total,
      .log_loss = log_loss,
      .normalized_entropy = ratio_or_nan(log_loss, entropy(total.clicks / total.events)),
      .auc = ratio_or_nan(ordered_pairs, total.clicks * negatives_below),
      .calibration = total.calibration(),
  };
}

std::vector<Tally> Quality::reliability(std::size_t groups) const {
  std::vector<Tally> table;
  double expected = 0;
  for (const Tally& bin : bins) {
    if (bin.events == 0) continue;
    const double filled = expected / total.expected * static_cast<double>(groups);
    if (table.size() < groups && filled >= static_cast<double>(table.size())) table.emplace_back();
    table.back() += bin;
    expected += bin.expected;
  }
  return table;
}

void QualityHistory::add(double z, double p, bool label, double weight, double share) {
  current.add(z, p, label, weight);
  // Expected clicks end a period too, so that `recent` moves on when the clicks stop.
  period_clicks += label ? 1 : 0;
  period_expected += p * share;
  if (std::max(period_clicks, period_expected) < clicks_per_period) return;
  closed += current;
  std::swap(previous, current);
  current.clear();
  period_clicks = period_expected = 0;
}

}  // namespace clickodds
