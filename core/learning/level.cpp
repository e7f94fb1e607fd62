#include "core/learning/level.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/logistic.hpp"

namespace clickodds {

double Level::Scored::clicks() const {
  return weight * sigmoid(z[served]);
}

Level::Level(const Model& model, const RecentEvents& recent, const State& state) {
  const bool corrected = state.sampler.settings.correction != Correction::none;
  const Weights weights = model.weights();
  const auto pass = std::make_unique<Pass>();
  recent.for_each([&](const ExampleView& view) {
    const Target target =
        state.weigher.target_of(view.example, corrected ? Correction::offset : Correction::none);
    Logits z = weights.terms(view.features, weights.lane_sums(view.features), *pass);
    z[served] = weights.mix.of(z);
    for (double& one : z) one += target.offset;
    events_.push_back({z, target.weight});
  });
  std::ranges::reverse(events_);
}

// Lepski's method: the span doubles for as long as its ratio lies within the error of every shorter
// one. With a and b the clicks that the two levels expect of an event:
//
//     R = sum a / sum b        error = sqrt(sum (a - R b)^2) / sum b
std::size_t Level::steady_span(const Level& other) const {
  constexpr std::size_t shortest = 256;  // Fewer do not show their own error.
  constexpr double deviations = 3;       // So that steady traffic is hardly ever cut short.
  const auto ratio_of = [&](std::size_t span) {
    return expected(served, span, 0).first / other.expected(served, span, 0).first;
  };
  const auto residual = [&](std::size_t i, double ratio) {
    return events_[i].clicks() - ratio * other.events_[i].clicks();
  };
  // A span may have missed the rare events that have most of the clicks, and then does not show its
  // error. All the events do. Differences between neighbours leave their drift out of it.
  const std::size_t all = events_.size();
  const double overall = ratio_of(all);
  double usual_square = 0;
  for (std::size_t i = 1; i < all; ++i)
    usual_square += std::pow(residual(i, overall) - residual(i - 1, overall), 2) / (2.0 * all);

  double low = 0;
  double high = INFINITY;
  std::size_t steady = 0;
  while (steady < all) {
    const std::size_t span = std::min(std::max(2 * steady, shortest), all);
    const double ratio = ratio_of(span);
    if (ratio < low || ratio > high) break;
    double squares = 0;
    for (std::size_t i = 0; i < span; ++i) squares += std::pow(residual(i, ratio), 2);
    const double margin = deviations * std::sqrt(std::max(squares, usual_square * span)) /
                          other.expected(served, span, 0).first;
    low = std::max(low, ratio - margin);
    high = std::min(high, ratio + margin);
    steady = span;
  }
  return steady;
}

double Level::gap_to(const Level& other, std::size_t lane, std::size_t span) const {
  constexpr int steps = 20;  // Of Newton's method, each held to a length at which it is sound.
  const double wanted = other.expected(lane, span, 0).first;
  double gap = 0;
  for (int step = 0; step < steps; ++step) {
    const auto [clicks, slope] = expected(lane, span, gap);
    gap += std::clamp((wanted - clicks) / slope, -1.0, 1.0);
  }
  return gap;
}

std::pair<double, double> Level::expected(std::size_t lane, std::size_t span, double shift) const {
  double clicks = 0;
  double slope = 0;
  for (const auto& [z, weight] : std::span(events_).first(span)) {
    const double q = sigmoid(z[lane] + shift);
    clicks += weight * q;
    slope += weight * q * (1 - q);
  }
  return {clicks, slope};
}

}  // namespace clickodds
