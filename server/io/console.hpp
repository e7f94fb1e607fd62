#pragma once

#include <chrono>
#include <string_view>

namespace clickodds {

/// Writes a line for the user of a command to standard error, over any ProgressLine.
void tell(std::string_view message);

/// A line on standard error that is rewritten in place, and only if that is a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  /// Whether it is time to `show` something new. Work that is over quickly shows nothing.
  [[nodiscard]] bool due() const { return on_terminal_ && Clock::now() >= next_; }
  void show(std::string_view text);
  void clear();

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds interval{250};

  bool on_terminal_;
  bool shown_ = false;
  Clock::time_point next_ = Clock::now() + interval;
};

}  // namespace clickodds
