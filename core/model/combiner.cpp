#include "core/model/combiner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/cloned.hpp"
#include "core/base/logistic.hpp"

namespace clickodds {
namespace {

constexpr std::size_t weak = 0;
constexpr std::size_t quick = lane_count - 1;
constexpr double noise_deviations = 1.5;  // Chance goes further than this 1 time in 15.

using Covariance = decltype(Combiner::covariance);

struct Doubt {
  double differences;  ///< Between the lanes' shares.
  double sum;          ///< Of those shares, over 16.
  double interactions;
  double a;
};

constexpr Covariance covariance_of(const Doubt& doubt) {
  constexpr std::size_t size = Combiner::size;
  Covariance c{};
  for (std::size_t i = 0; i < lane_count; ++i) {
    for (std::size_t j = 0; j < lane_count; ++j) {
      c[i * size + j] = doubt.differences * ((i == j ? 1 : 0) - 1.0 / lane_count) + doubt.sum;
    }
  }
  for (std::size_t i = lane_count; i < term_count; ++i) c[i * size + i] = doubt.interactions;
  c.back() = doubt.a;
  return c;
}

// Any lane may turn out to be the right one, and an interaction's share may be 0.3 off. But each
// lane is calibrated by itself, so the shares' sum starts within 0.13 of 1, and the level within
// 3%.
constexpr Covariance first_covariance = covariance_of({0.15, 0.001, 0.1, 0.001});
// Added for each click's worth of information. It makes the filter remember tens of thousands of
// clicks. Ten times as much chases the weather on a real log, and serves worse than a constant.
constexpr Covariance share_drift = covariance_of({3e-8, 1e-9, 1e-8, 1e-9});

}  // namespace

// On steady traffic the quickest lane's share is 0, give or take its noise, and below 0 a burst of
// clicks would lower p. So only what lies beyond that noise is served, with the other shares where
// they are most likely then.
Mix Combiner::mix(Lanes lane_bias) const {
  Mix mix{share, a, lane_bias, m};
  if (share[quick] < 0) {
    const double* const with_quick = &covariance[quick * size];
    const double noise = noise_deviations * std::sqrt(with_quick[quick]);
    const double step = std::min(-share[quick], noise) / with_quick[quick];
    for (std::size_t i = 0; i < term_count; ++i) mix.share[i] += with_quick[i] * step;
    mix.intercept += with_quick[size - 1] * step;
  }
  mix.intercept += m * (1 - mix.of_lanes({1, 1, 1, 1}));
  return mix;
}

void Combiner::start_afresh() {
  share = {0.25, 0.25, 0.25, 0.25};
  a = 0;
  covariance = first_covariance;
}

void Combiner::doubt_everything() {
  const Mix served = mix(Lanes{});
  share = served.share;
  covariance = first_covariance;
  if (share[quick] < -1e-9) {
    // `mix` will take the new noise off, so that much is put on.
    const double* const with_quick = &covariance[quick * size];
    const double step = noise_deviations / std::sqrt(with_quick[quick]);
    for (std::size_t i = 0; i < term_count; ++i) share[i] -= with_quick[i] * step;
  }
  a += served.intercept - mix(Lanes{}).intercept;
}

void Combiner::recentre(double all_clicks, double all_negatives) {
  const double before = mix(Lanes{}).intercept;
  clicks = all_clicks;
  negatives = all_negatives;
  m = std::log((clicks + 1) / (negatives + 1));
  a += before - mix(Lanes{}).intercept;
}

void Combiner::count(const Target& target) {
  const double remembered_clicks = 10'000 * target.unit;  // They give the rate to 1%.
  if (!target.label) {
    negatives += target.weight * target.odds;
    if (clicks > 0) return;
  } else {
    clicks += target.weight;
  }
  m = std::log((clicks + 1) / (negatives + target.odds));
  if (clicks <= remembered_clicks) return;
  negatives *= remembered_clicks / clicks;
  clicks = remembered_clicks;
}

// With x = (z - m, 1), P the covariance, and h = weight q (1 - q):
//
//     k = 1 / (1 + h x'Px)        (share, a) += Px k weight (y - q)        P -= Px (Px)' k h
CLICKODDS_CLONED Claim Combiner::learn(const Logits& z, const Target& target) {
  std::array<double, size> x{};
  double logit = m + a;
  for (std::size_t i = 0; i < term_count; ++i) {
    x[i] = z[i] - (i < lane_count ? m : 0);
    logit += share[i] * x[i];
  }
  x.back() = 1;

  std::array<double, size> px{};
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) px[j] += covariance[i * size + j] * x[i];
  }
  double variance = 0;
  for (std::size_t i = 0; i < size; ++i) variance += px[i] * x[i];

  const double q = sigmoid(logit + target.offset);
  const double h = target.weight * q * (1 - q);
  const double error = target.weight * ((target.label ? 1 : 0) - q);
  // The filter takes the loss for a parabola, which it is for a step of up to about 1 in the logit.
  const double k = 1 / std::max(1 + h * variance, std::abs(error) * variance);
  for (std::size_t i = 0; i < term_count; ++i) share[i] += px[i] * (k * error);
  a += px.back() * (k * error);

  const double information = std::min(h, 1.0);  // A heavy event is no more time gone by.
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      covariance[i * size + j] += information * share_drift[i * size + j] - px[i] * px[j] * (k * h);
    }
  }
  return {logit, q};
}

// The shares soon find that young lanes are too timid, but only where most events lie. Sampling
// leaves next to no non-clicks where p is high, which is where the money goes and where a sharper
// mix overshoots: by a fifth of all bids, on a real log at r = 100.
void Combiner::blunt() {
  if (share[weak] < 0) move_sum(weak, weak + 1, 0);
  if (std::accumulate(&share[0], &share[lane_count], 0.0) > 1) move_sum(0, lane_count, 1);
}

// With u the indicator of those shares:   (share, a) += Pu (sum - u'share) / u'Pu
void Combiner::move_sum(std::size_t begin, std::size_t end, double sum) {
  std::array<double, size> pu{};
  for (std::size_t i = begin; i < end; ++i) {
    for (std::size_t j = 0; j < size; ++j) pu[j] += covariance[i * size + j];
  }
  const double step = (sum - std::accumulate(&share[begin], &share[end], 0.0)) /
                      std::accumulate(&pu[begin], &pu[end], 0.0);
  for (std::size_t i = 0; i < term_count; ++i) share[i] += pu[i] * step;
  a += pu.back() * step;
}

// The quick lane's share is 0 on steady traffic, where its doubt falls to about 0.02. One that is
// as far from 0 as this, or may be, is of traffic that keeps changing, or is not known yet.
double Combiner::unrest() const {
  constexpr double restless_share = 0.14;
  const double mean_square = share[quick] * share[quick] + covariance[quick * size + quick];
  return std::min(mean_square / (restless_share * restless_share), 1.0);
}

}  // namespace clickodds
