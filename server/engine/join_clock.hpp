#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace clickodds {

/// The time by which join windows end. It runs only while the daemon is up and abreast of its
/// senders, so that neither downtime nor lag makes a negative of an impression whose click is
/// still queued somewhere.
class JoinClock {
 public:
  static constexpr double tick_seconds = 0.1;

  /// It stands still for the first `grace` seconds, in which senders can reconnect.
  JoinClock(double now, double grace) : now_(now), grace_(grace) {}

  [[nodiscard]] double now() const { return now_; }

  /// Says whether a source has input waiting. One that goes away must first say that it has none.
  void set_behind(const void* source, bool behind) {
    if (behind) {
      behind_since_.try_emplace(source, ticks_);
    } else {
      behind_since_.erase(source);
    }
  }

  /// A tick that comes late shows that the daemon was held up, and that time does not count.
  void tick(double elapsed) {
    elapsed = std::min(elapsed, 2 * tick_seconds);
    const bool lagging = std::ranges::any_of(
        behind_since_, [&](const auto& source) { return source.second < ticks_; });
    ++ticks_;
    if (grace_ > 0) {
      grace_ -= elapsed;
    } else if (!lagging) {
      now_ += elapsed;
    }
  }

 private:
  double now_;
  double grace_;
  std::uint64_t ticks_ = 0;
  std::map<const void*, std::uint64_t> behind_since_;
};

}  // namespace clickodds
