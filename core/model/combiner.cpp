#include "core/model/combiner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/base/cloned.hpp"
#include "core/base/logistic.hpp"

namespace clickodds {
namespace {

using Covariance = decltype(Combiner::covariance);

struct Doubt {
  double differences;  ///< Between the lanes' shares.
  double sum;          ///< Of those shares.
  double interactions;
  double a;
};

constexpr Covariance covariance_of(const Doubt& doubt) {
  constexpr std::size_t size = Combiner::size;
  Covariance c{};
  for (std::size_t i = 0; i < lane_count; ++i) {
    for (std::size_t j = 0; j < lane_count; ++j) {
      c[i * size + j] = doubt.differences * ((i == j ? 1 : 0) - 1.0 / lane_count) +
                        doubt.sum / (lane_count * lane_count);
    }
  }
  for (std::size_t i = lane_count; i < term_count; ++i) c[i * size + i] = doubt.interactions;
  c.back() = doubt.a;
  return c;
}

// Any lane may turn out to be the right one, and an interaction's share may be 0.3 off. But each
// lane is calibrated by itself, so the shares' sum starts within 0.13 of 1, and the level within
// 3%.
constexpr Covariance first_covariance = covariance_of({0.15, 0.016, 0.08, 0.001});
// Added for each click's worth of information. It makes the filter remember tens of thousands of
// clicks. Thirty times as much chases the weather on a real log, and serves worse than a constant.
constexpr Covariance share_drift = covariance_of({1e-8, 5e-9, 1e-9, 1e-9});

}  // namespace

void Combiner::start_afresh() {
  share = {0.7, 0.15, 0.15};
  a = 0;
  doubt_everything();
}

void Combiner::doubt_everything() {
  covariance = first_covariance;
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
CLICKODDS_CLONED Prediction Combiner::learn(const Logits& z, const Target& target) {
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
  // The shares soon find that young lanes are too timid, but only where most events lie. A sharper
  // mix overshoots where p is high, and it takes this many clicks to see the level there to 15%.
  constexpr double enough_to_sharpen = 5000;
  limit_shares(clicks < enough_to_sharpen * target.unit ? 1 : 1.1);
  return {logit, q};
}

void Combiner::limit_shares(double most) {
  const std::span lanes = std::span(share).first<lane_count>();
  const auto sum = [lanes] { return std::accumulate(lanes.begin(), lanes.end(), 0.0); };
  for (std::size_t k = 0; k < lane_count; ++k) {
    if (lanes[k] < 0) move_sum(k, k + 1, 0);
  }
  if (sum() > most) move_sum(0, lane_count, most);
  // One move may have undone a little of another.
  for (double& one : lanes) one = std::max(one, 0.0);
  const double scale = most / std::max(sum(), most);
  for (double& one : lanes) one *= scale;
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

}  // namespace clickodds
