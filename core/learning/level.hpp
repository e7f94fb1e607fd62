#pragma once

#include <utility>
#include <vector>

#include "core/learning/state.hpp"

namespace clickodds {

/// What a model makes of a sample of recent events, as they were sampled. The model has learned
/// those very events, and only on that scale do the traces of their labels in rare weights cancel.
class Level {
 public:
  /// Each lane is a logistic model of its own. This stands for their mix.
  static constexpr std::size_t served = lane_count;

  /// `state` says how the events were weighted and sampled.
  Level(const Model& model, const RecentEvents& recent, const State& state);

  /// How many of the last events agree on the ratio of the two levels. Traffic drifts, and the
  /// older ones may be of another day or campaign. Both must be of the same events.
  [[nodiscard]] std::size_t steady_span(const Level& other) const;

  /// What must be added to a lane's logit for it to expect as many clicks of the last `span` events
  /// as it does in `other`.
  [[nodiscard]] double gap_to(const Level& other, std::size_t lane, std::size_t span) const;

 private:
  struct Scored {
    Logits z;
    double weight;

    [[nodiscard]] double clicks() const;
  };

  /// The clicks, and how fast they grow with `shift`.
  [[nodiscard]] std::pair<double, double> expected(std::size_t lane, std::size_t span,
                                                   double shift) const;

  std::vector<Scored> events_;  ///< The newest first.
};

}  // namespace clickodds
