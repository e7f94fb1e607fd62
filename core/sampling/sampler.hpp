#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/base/random.hpp"

namespace clickodds {

/// How the model is told that negatives were dropped.
enum class Correction : std::uint8_t {
  offset,  ///< Train on sigmoid(z + ln r).
  weight,  ///< Count a kept negative r times.
  none,    ///< Learn the sampled traffic as it is. Only for showing what that costs.
};

inline constexpr std::array<std::string_view, 3> correction_names = {"offset", "weight", "none"};
inline constexpr std::array<std::string_view, 2> sampling_names = {"uniform", "adaptive"};

struct SamplingSettings {
  double r = 1;
  bool auto_r = false;  ///< Choose r to keep `negatives_per_click`.
  double negatives_per_click = 20;
  bool adaptive = false;  ///< Keep more of the negatives that look like clicks.
  Correction correction = Correction::offset;
  std::uint64_t seed = 0;

  /// Throws UsageError.
  void validate() const;

  bool operator==(const SamplingSettings&) const = default;
};

/// Decides which negatives to keep. It takes one draw for each negative, in the order of events,
/// so the outcome does not depend on how they were spread over connections, files or restarts.
/// A plain value: whoever holds the latest copy carries on the stream.
struct Sampler {
  SamplingSettings settings;
  Random random = Random::seeded(settings.seed);
  double r = settings.r;  ///< In force: the setting, or what `auto_r` has chosen.

  // Fading counts, from which `auto_r` chooses.
  double clicks = 0;
  double negatives = 0;
  std::uint32_t until_review = 0;
  // Fading sums over negatives, which keep the adaptive chances at a mean of 1/r.
  double appeal_sum = 0;
  double appeal_count = 0;

  /// Takes new settings, and goes on with the same stream of draws unless the seed is new.
  void configure(const SamplingSettings& next);

  /// The r for an event that the model gives the probability p: 1 over its chance of being kept
  /// if it is a negative. It depends on the past and on p, never on the event's label.
  [[nodiscard]] double adaptive_r(double p) const;

  /// Whether the next negative will be kept, if it is sampled at `event_r`.
  [[nodiscard]] bool will_keep(double event_r) const {
    return event_r == 1 || random.peek() * event_r < 1;
  }

  /// Counts events that a copy has passed.
  void count(std::uint32_t more_clicks, std::uint32_t more_negatives);

  /// Whether to keep the negative whose id has this hash. It takes no draw, so the answer is the
  /// same in any order of events.
  [[nodiscard]] bool keeps_id(std::uint64_t id) const {
    return Random{Random::seeded(settings.seed).state ^ id}.peek() * r < 1;
  }

  /// Counts an event, and uses up a negative's draw.
  void pass(bool label) {
    (label ? clicks : negatives) += 1;
    if (until_review-- == 0) review();
    if (!label) random.next();
  }

  /// The same, and says whether to keep the event.
  bool keep(bool label, double event_r) {
    const bool kept = label || will_keep(event_r);
    pass(label);
    return kept;
  }

  /// Tells `adaptive_r` about a negative that had the probability p.
  void observe_negative(double p);

 private:
  void review();
};

}  // namespace clickodds
