#include "core/quality/evaluation.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/logistic.hpp"
#include "core/base/text.hpp"
#include "core/features/values.hpp"

namespace clickodds {
namespace {

/// Nothing unless the term is an amount, or is a number in a field of numbers.
std::optional<std::string_view> bucket_of(const Term& term, bool bucketed) {
  if (!bucketed && !term.value.empty()) return {};
  const auto number = term.value.empty() ? term.x : parse_number(term.value);
  if (!number || !std::isfinite(*number)) return {};
  return bucket_name(*number);
}

}  // namespace

void Sample::add(const Scored& event) {
  const double w = event.weight * event.share;
  const double y = event.label ? 1 : 0;
  tally_.add(event.p, event.label, w);
  if (event.baseline_p) comparison_.add(event.p, *event.baseline_p, event.label, w);
  click_rows_ += y;
  own_weights_ += w * event.weight;
  wwy_ += w * w * y;
  wwpy_ += w * w * event.p * y;
  wwpp_ += w * w * event.p * event.p;
}

Sample& Sample::operator+=(const Sample& other) {
  tally_ += other.tally_;
  comparison_ += other.comparison_;
  click_rows_ += other.click_rows_;
  own_weights_ += other.own_weights_;
  wwy_ += other.wwy_;
  wwpy_ += other.wwpy_;
  wwpp_ += other.wwpp_;
  return *this;
}

// With C clicks where E were expected, the delta method gives C, for a given E, the variance
//
//     V = sum of w^2 (y - p C / E)^2,
//
// which covers weights and sampled negatives. That is the noise of a Poisson count in steps of
// u = V / C, whose score interval is  C + z^2 u / 2 +- z sqrt(u C + z^2 u^2 / 4).  Two made-up
// clicks of the usual weight steady u where the real ones are few.
Interval Sample::clicks_interval() const {
  constexpr double z = 1.959964;
  const double c = tally_.clicks;
  const double ratio = c / tally_.expected;
  const double variance = std::max(0.0, wwy_ - 2 * ratio * wwpy_ + ratio * ratio * wwpp_);
  const double observed_steps = c > 0 ? click_rows_ * variance / c : 0;
  const double u = (observed_steps + 2 * own_weights_ / tally_.events) / (click_rows_ + 2);
  const double centre = c + z * z * u / 2;
  const double high = centre + z * std::sqrt(u * c + z * z * u * u / 4);
  return {c * c / high, std::min(high, tally_.events)};  // The two ends multiply to C^2.
}

Interval Sample::click_rate_interval() const {
  const auto [low, high] = clicks_interval();
  return {low / tally_.events, high / tally_.events};
}

Interval Sample::calibration_interval() const {
  const auto [low, high] = clicks_interval();
  return {tally_.expected / high, low > 0 ? tally_.expected / low : INFINITY};
}

Evaluation::Evaluation(const std::vector<std::string>& fields, const FeatureSettings& settings)
    : speller_(settings.spelling.by_value) {
  for (const std::string& field : fields) {
    fields_.push_back({field, settings.bucket.contains(field) || settings.numeric.contains(field),
                       settings.spelling.exact.contains(field)});
  }
}

Sample& Evaluation::FieldSamples::sample_for(std::string_view value) {
  constexpr std::size_t longest_value = 512;
  if (const auto found = values.find(value); found != values.end()) return found->second;
  if (values.size() == max_values || value.size() > longest_value) return other;
  return values[std::string(value)];
}

void Evaluation::add(const Event& event, double z, std::optional<double> baseline_z) {
  const bool label = event.kind == EventKind::positive;
  Scored scored{sigmoid(z), label, event.weight, label ? 1 : event.upstream_r.value_or(1)};
  if (baseline_z) scored.baseline_p = sigmoid(*baseline_z);
  compared_ |= baseline_z.has_value();
  ++rows_;
  quality_.add(z, scored.p, label, scored.weight * scored.share);
  total_.add(scored);
  bins_[Quality::bin_of(z)].add(scored);
  for (FieldSamples& samples : fields_) {
    bool found = false;
    for (const Term& term : event.terms) {
      if (term.x == 0 || term.field != samples.field) continue;
      speller_.clear();
      if (samples.exact || !speller_.split(term.value, items_)) items_.assign(1, term.value);
      for (const std::string_view item : items_) {
        const auto bucket = bucket_of({term.field, item, term.x}, samples.bucketed);
        samples.sample_for(bucket.value_or(samples.exact ? item : speller_.name(item))).add(scored);
        found = true;
      }
    }
    if (!found) samples.sample_for(absent).add(scored);
  }
}

std::vector<Sample> Evaluation::reliability() const {
  constexpr std::size_t groups = 10;
  std::vector<Sample> table(groups);
  double expected = 0;
  for (const Sample& bin : bins_) {
    if (bin.tally().events == 0) continue;
    const double middle = (expected + bin.tally().expected / 2) / total_.tally().expected;
    table[std::min(groups - 1, static_cast<std::size_t>(middle * groups))] += bin;
    expected += bin.tally().expected;
  }
  std::erase_if(table, [](const Sample& group) { return group.tally().events == 0; });
  return table;
}

EvaluationReport Evaluation::report(std::size_t slices_per_field) const {
  EvaluationReport report{rows_, quality_.summary(), total_, reliability(), {}, compared_};
  for (const FieldSamples& samples : fields_) {
    std::vector<NamedSample> slices;
    slices.reserve(samples.values.size());
    for (const auto& [value, sample] : samples.values) slices.push_back({value, sample});
    std::ranges::stable_sort(slices, std::greater{},
                             [](const NamedSample& slice) { return slice.sample.tally().events; });
    Sample other = samples.other;
    for (; slices.size() > slices_per_field; slices.pop_back()) other += slices.back().sample;
    if (other.tally().events > 0) slices.push_back({"(other)", other});
    report.breakdowns.push_back({samples.field, std::move(slices)});
  }
  return report;
}

}  // namespace clickodds
