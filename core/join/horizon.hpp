#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace clickodds {

/// How far events' own time has certainly got. A source that lags may still hold clicks, so it is
/// the time of the slowest source that has not ended or gone quiet.
///
/// Clocks are not trusted. A line far from the others' time moves nothing until enough lines in a
/// row agree with it, and a source that begins far behind is followed from where the horizon
/// stands.
class Horizon {
 public:
  static constexpr std::size_t max_sources = 10'000;
  /// A busy feed that has been silent for so many seconds is not about to contradict its last line.
  static constexpr double telling_silence = 5;

  struct Progress {
    double ts = 0;
    double heard = 0;   ///< On the join clock.
    double offset = 0;  ///< What is added to its times, because it began so far behind.
    double last = 0;    ///< Its last line's time, believed or not.
  };

  /// The latest lines, if they are all far from the others' time.
  struct Leap {
    double lines = 0;
    double ts = 0;
    double clock = 0;
    std::string source;
  };

  /// The last time that was not believed.
  struct Stray {
    std::string source;
    double seconds_ahead = 0;
  };

  std::map<std::string, Progress, std::less<>> sources;
  double latest = 0;  ///< The furthest time that is believed.
  double lines = 0;   ///< About so many came in the last window,
  double steps = 0;   ///< and so many of them moved `latest`.
  Leap leap;
  Stray stray;

  /// The next lines come from this source. One that is `expected` is waited for before its first.
  void listen(const std::string& source, bool expected, double clock, double window);
  /// Takes a line's time, or NaN. False if it lies ahead of what is believed.
  bool see(double ts, bool is_impression, bool anything_waits);
  /// Call after a source's lines, even if there were none.
  void finish(bool source_ended);
  /// Believes the latest lines, since no more will come to contradict them.
  void settle();

  [[nodiscard]] double now() const;
  /// Whether it is no time at all, or further behind than any stream lags.
  [[nodiscard]] bool is_absurd(double ts) const;
  /// Whether the time lies ahead of every source's, and no leap is in question.
  [[nodiscard]] bool disowns(double ts) const;

 private:
  [[nodiscard]] double longest_step() const { return window_ / 4; }
  [[nodiscard]] double lines_for_a_leap(bool forward) const;
  void follow_leap(double ts, bool believed_at_once);
  void note_progress(double ts);
  void move_to(double ts);
  void survey_others();

  // Of the lines in hand:
  std::string name_;
  Progress* source_ = nullptr;  ///< Null until it has a time, and if there are too many.
  double clock_ = 0;
  double window_ = 0;
  double slowest_other_ = 0;
  double fastest_other_ = 0;
};

}  // namespace clickodds
