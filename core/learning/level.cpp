#include "core/learning/level.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/logistic.hpp"

namespace clickodds {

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
  // A span may have missed a rare, strong value, whose error it then does not show. That is taken
  // to be worth so many events.
  constexpr double unseen = 10;
  const auto clicks = [](const Scored& event) { return event.weight * sigmoid(event.z[served]); };
  double low = 0;
  double high = INFINITY;
  std::size_t steady = 0;
  while (steady < events_.size()) {
    const std::size_t span = std::min(std::max(2 * steady, shortest), events_.size());
    const double total = other.expected(served, span, 0).first;
    const double ratio = expected(served, span, 0).first / total;
    if (ratio < low || ratio > high) break;
    double squares = 0;
    for (std::size_t i = 0; i < span; ++i)
      squares += std::pow(clicks(events_[i]) - ratio * clicks(other.events_[i]), 2);
    const double margin = deviations * std::sqrt(squares) / total + unseen / span;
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
