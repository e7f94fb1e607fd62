#pragma once

#include <deque>
#include <string>
#include <vector>

#include "server/health/verdict.hpp"
#include "server/metrics/telemetry.hpp"

namespace clickodds {

/// A learner's main figures, from each look of the last half hour and one a minute of the last day,
/// and the marks that may explain them.
class History {
 public:
  static constexpr double fine_interval = 2;
  static constexpr double fine_seconds = 1800;
  static constexpr double coarse_interval = 60;
  static constexpr double coarse_seconds = 86400;

  /// Takes them from the document of `/v1/stats`.
  void add(const Json& stats, double time);
  /// Give it a mark before the figures that follow that, which may be of a later checkpoint.
  void add(const Marked& mark);

  /// When the model had learned so many clicks, and the checkpoint before that. Empty if it does
  /// not reach back so far.
  [[nodiscard]] std::string when(std::uint64_t clicks) const;

  /// The document of `/v1/history` for so many seconds.
  [[nodiscard]] Json json(double seconds) const;

  [[nodiscard]] std::string saved() const;
  /// Throws Failure for text that `saved` did not give.
  static History from(const std::string& saved);

 private:
  struct Moment {
    double time;
    std::vector<double> figures;  ///< NaN where one is not defined.
  };
  struct Entry {
    double time;
    std::string kind;
    std::string message;
    double checkpoint;  ///< The newest before it, or NaN.
  };

  std::deque<Moment> fine_;
  std::deque<Moment> coarse_;
  std::deque<Entry> marks_;
};

}  // namespace clickodds
