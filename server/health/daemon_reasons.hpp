#pragma once

#include <array>
#include <cstdint>

#include "core/join/joiner.hpp"
#include "server/health/verdict.hpp"

namespace clickodds {

/// A daemon's counters at one moment, for the faults that show only in how they move.
struct Pulse {
  double time = 0;
  std::uint64_t received = 0;
  std::uint64_t rejected = 0;
  std::uint64_t refused_senders = 0;
  std::uint64_t pending = 0;
  std::uint64_t released = 0;  ///< Impressions whose windows have ended.
  ClickCounts clicks;
  std::uint64_t kafka_read = 0;
  std::uint64_t kafka_lost = 0;
  /// A join worker's impressions and outcomes, and those among them whose key was not their id.
  std::array<std::uint64_t, 2> keyed{};
  std::array<std::uint64_t, 2> wrongly_keyed{};

  /// From the document of `/v1/stats`.
  static Pulse of(const Json& stats, double time);
};

/// The present, and the earlier moments that it is compared with. None is before the start.
struct Pulses {
  Pulse now;
  Pulse minute_ago;
  Pulse half_hour_ago;
  Pulse last_line;       ///< When a line last came.
  Pulse last_release;    ///< When a window last ended, or no impression waited.
  double last_loss = 0;  ///< When Kafka records were last found lost.

  /// Moves on to a new present. The caller sets the two that are a fixed time ago.
  void advance(const Pulse& next);
};

/// Adds the reasons that are about the process and its streams, and not about the model.
void check_daemon(const Json& stats, const Pulses& pulses, Reasons& reasons);

/// Adds the command that would do it to the reason that no events have come.
void suggest_sending(const Json& stats, Reasons& reasons);

}  // namespace clickodds
