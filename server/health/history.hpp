#pragma once

#include <deque>
#include <vector>

#include "server/health/verdict.hpp"

namespace clickodds {

/// A learner's main figures: each look of the last half hour, and one a minute of the last day.
class History {
 public:
  static constexpr double fine_interval = 2;
  static constexpr double fine_seconds = 1800;
  static constexpr double coarse_interval = 60;
  static constexpr double coarse_seconds = 86400;

  /// Takes them from the document of `/v1/stats`.
  void add(const Json& stats, double time);

  /// The document of `/v1/history` for so many seconds, but for its marks.
  [[nodiscard]] Json json(double seconds) const;

 private:
  struct Moment {
    double time;
    std::vector<double> figures;
  };

  std::deque<Moment> fine_;
  std::deque<Moment> coarse_;
};

}  // namespace clickodds
