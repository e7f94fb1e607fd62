#include "core/sampling/sampler.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/failure.hpp"
#include "core/features/event.hpp"

namespace clickodds {
namespace {

/// How much a negative is worth keeping. Under the offset correction a kept negative carries
/// information in proportion to p (Wang, Zhang and Wang 2021).
double appeal(double p) {
  return p;
}

}  // namespace

void SamplingSettings::validate() const {
  if (r > 0 && r < 1) {
    throw UsageError("r must be at least 1, not {}: r = {:.6g} keeps {:.6g}% of the non-clicks", r,
                     1 / r, 100 * r);
  }
  if (!(r >= 1 && r <= max_multiplier)) {
    throw UsageError("r must be from 1 to {:.0f}, not {}", max_multiplier, r);
  }
  if (!(negatives_per_click >= 1 && negatives_per_click <= max_multiplier)) {
    throw UsageError("--negatives-per-click must be at least 1, not {}", negatives_per_click);
  }
}

void Sampler::configure(const SamplingSettings& next) {
  if (next.seed != settings.seed) random = Random::seeded(next.seed);
  if (!next.auto_r) r = next.r;
  settings = next;
}

// pi(x) = min(1, (floor + (1 - floor) appeal(x) / mean appeal) / r). The floor bounds the offset
// of an event whose p is wrongly low.
double Sampler::adaptive_r(double p) const {
  constexpr double floor = 0.2;
  if (r == 1 || appeal_sum <= 0) return r;
  const double share = floor + (1 - floor) * appeal(p) * appeal_count / appeal_sum;
  return std::max(1.0, r / share);
}

void Sampler::observe_negative(double p) {
  const double fade = 1 - 1 / (500 * r);
  appeal_sum = appeal_sum * fade + appeal(p);
  appeal_count = appeal_count * fade + 1;
}

void Sampler::count(std::uint32_t more_clicks, std::uint32_t more_negatives) {
  clicks += more_clicks;
  negatives += more_negatives;
  if (more_clicks + more_negatives > until_review) return review();
  until_review -= more_clicks + more_negatives;
}

void Sampler::review() {
  constexpr std::uint32_t review_every = 1024;
  constexpr double remembered_clicks = 1000;
  constexpr double trusted_clicks = 20;
  until_review = review_every;
  // Fading by the clicks that r expects, too, bounds r's rise and its memory when clicks stop.
  const double memory = std::max(clicks, negatives / (4 * r * settings.negatives_per_click));
  if (settings.auto_r && memory > remembered_clicks) {
    clicks *= remembered_clicks / memory;
    negatives *= remembered_clicks / memory;
  }
  if (settings.auto_r && clicks >= trusted_clicks) {
    r = std::clamp(negatives / (clicks * settings.negatives_per_click), 1.0, max_multiplier);
  }
}

}  // namespace clickodds
