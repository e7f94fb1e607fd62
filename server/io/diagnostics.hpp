#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <utility>

// The daemon's diagnostics, on standard error. Pass client text through `excerpt` first.

namespace clickodds {

enum class Severity : std::uint8_t { info, warning, error };

void write_diagnostic(Severity severity, std::string_view message);

template <class... Args>
void announce(Severity severity, fmt::format_string<Args...> format, Args&&... args) {
  write_diagnostic(severity, fmt::format(format, std::forward<Args>(args)...));
}

/// For messages that a client or a broken disk can cause without end. Any thread may call it.
class ThrottledDiagnostics {
 public:
  ThrottledDiagnostics() = default;
  explicit ThrottledDiagnostics(Severity severity) : severity_(severity) {}

  template <class... Args>
  void operator()(fmt::format_string<Args...> format, Args&&... args) {
    if (has_room()) announce(severity_, format, std::forward<Args>(args)...);
  }

 private:
  bool has_room();

  Severity severity_ = Severity::warning;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point period_end_;
  std::uint64_t in_period_ = 0;
};

}  // namespace clickodds
