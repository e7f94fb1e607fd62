#pragma once

#include <deque>

#include "core/traffic/generator.hpp"

namespace clickodds {

/// How traffic reaches a learner, when that is not one plain event at a time.
struct FeedSettings {
  std::uint64_t flush = 0;    ///< Clicks are kept back until there are so many.
  std::uint64_t counted = 0;  ///< A click row and a non-click row stand for so many impressions.
  bool weighted = false;      ///< Sampling shows as the non-clicks' weight, not as `upstream_r`.
};

/// Generated traffic, as ad systems really deliver it.
class Feed {
 public:
  Feed(const TrafficSettings& traffic, const FeedSettings& settings)
      : generator_(traffic), settings_(settings), random_(Random::seeded(~traffic.seed)) {}

  /// As `Generator::next`.
  double next(Event& event);

 private:
  double next_counted(Event& event);
  double next_flushed(Event& event);

  Generator generator_;
  FeedSettings settings_;
  Random random_;
  std::deque<Generator::Place> kept_back_;
  bool flushing_ = false;
  double non_clicks_ = 0;  ///< Of the counted row that is due next.
};

}  // namespace clickodds
