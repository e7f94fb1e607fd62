#include "server/io/diagnostics.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <array>

namespace clickodds {

void write_diagnostic(Severity severity, std::string_view message) {
  static const auto logger = [] {
    auto made = spdlog::stderr_color_mt("clickodds");
    made->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%l%$: %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  constexpr std::array levels = {spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  logger->log(levels[static_cast<std::size_t>(severity)], message);
}

bool ThrottledDiagnostics::has_room() {
  constexpr std::uint64_t per_period = 10;
  constexpr std::chrono::seconds period{60};
  const std::scoped_lock lock(mutex_);
  if (const auto now = std::chrono::steady_clock::now(); now >= period_end_) {
    if (in_period_ > per_period) {
      announce(severity_, "{} messages like the next were left out", in_period_ - per_period);
    }
    period_end_ = now + period;
    in_period_ = 0;
  }
  return ++in_period_ <= per_period;
}

}  // namespace clickodds
