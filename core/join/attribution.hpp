#pragma once

#include <array>
#include <cstdint>

namespace clickodds {

struct AttributionSettings {
  double window = 0;         ///< In seconds; 0 turns it off.
  double early_share = 0.5;  ///< F, until it has been learned.

  bool operator==(const AttributionSettings&) const = default;
};

/// What is known of how late conversions come. With p the chance of one within the attribution
/// window, and F the share of those that come within the join window, an impression is learned
/// twice (Chapelle 2014, with two age groups):
///
///     when the join window ends, it has converted with the chance   p F
///     if not, it converts by the end of the longer one with         p (1 - F) / (1 - p F)
///
/// Each look is unbiased by itself, so a campaign is right from its first day.
struct Attribution {
  /// Four bins for each doubling, from a second to two years.
  using Delays = std::array<double, 4 * 26>;

  AttributionSettings settings;
  double early = 0;  ///< Fading counts, of impressions that have seen both windows out.
  double late = 0;
  Delays early_delays{};
  Delays late_delays{};
  std::uint64_t first_looks = 0;
  std::uint64_t second_looks = 0;
  std::uint64_t late_conversions = 0;
  double share_in_force = 0.5;  ///< The F that the model's level allows for.

  [[nodiscard]] bool on() const { return settings.window > 0; }
  /// Whether F rests more on conversions than on the setting.
  [[nodiscard]] bool learned() const;
  [[nodiscard]] double early_share() const;
  /// The delay in seconds within which this share of conversions comes. NaN before any.
  [[nodiscard]] double delay_quantile(double share) const;

  // The odds of p, over the odds of a look's label. To the learner it is as if non-conversions had
  // been sampled at this rate.
  [[nodiscard]] double first_look_rate(double p) const;
  [[nodiscard]] double second_look_rate() const { return 1 - share_in_force; }

  void count_delay(double seconds, bool is_early);
  void count_mature(bool is_early);
  /// Puts the latest F in force. Returns what the model's logits must move by, so that it still
  /// expects as many conversions as it has seen.
  double adopt_share();
};

}  // namespace clickodds
