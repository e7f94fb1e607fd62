#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace clickodds {

struct AttributionSettings {
  double window = 0;         ///< In seconds; 0 turns it off.
  double early_share = 0.5;  ///< Within the join window, until it has been learned.

  bool operator==(const AttributionSettings&) const = default;
};

/// What is known of how late conversions come. An impression is looked at three times, until it has
/// converted: when the join window ends, when the attribution window does, and at the geometric
/// mean of the two. Let p be the chance of a conversion by the last look, f the share of those that
/// come between one look and the one before, and F the share that have come by then. That look
/// finds a conversion with the chance (Chapelle 2014, with three age groups)
///
///     p f / (1 - p (F - f))
///
/// Each look is unbiased by itself, so a campaign is right from its first day.
struct Attribution {
  enum Look : std::size_t { first, middle, last };
  /// Four bins for each doubling, from a second to two years.
  using Delays = std::array<double, 4 * 26>;

  /// What one of the looks has found.
  struct AgeGroup {
    double share;       ///< The f that the model's level allows for.
    double own = 0;     ///< Fading counts of conversions: those that it found,
    double sooner = 0;  ///< and those that earlier looks had found among the same impressions.
    std::uint64_t looks = 0;
    Delays delays{};
  };

  AttributionSettings settings;
  std::array<AgeGroup, 3> groups{{{0.5}, {0.25}, {0.25}}};
  std::uint64_t late_conversions = 0;

  void configure(const AttributionSettings& next);
  /// Carries what is known of the delays over to other windows. The model has learned from so many
  /// `impressions`. Returns what its logits must move by, for p to be the chance within the new
  /// ones.
  double change_windows(double join_window, double next_join_window, AttributionSettings next,
                        std::uint64_t impressions);

  [[nodiscard]] bool on() const { return settings.window > 0; }
  /// An impression's age at the look, in seconds.
  [[nodiscard]] double age_at(Look look, double join_window) const;
  /// Whether the early share rests on conversions, and hardly on the setting.
  [[nodiscard]] bool learned() const;
  [[nodiscard]] double early_share() const { return latest_shares()[first]; }
  /// The delay in seconds within which this share of conversions comes. NaN before any.
  [[nodiscard]] double delay_quantile(double share) const;

  /// The odds of a look's label, over the odds of p. To the learner it is as if non-conversions had
  /// been sampled at this rate, which includes the sender's `upstream_r`.
  [[nodiscard]] double rate_of(Look look, double p, double upstream_r) const;

  void count_delay(Look look, double seconds);
  void count_look(Look look, bool converted_sooner, bool converted);
  /// Puts the latest shares in force. Returns what the model's logits must move by, so that it
  /// still expects as many conversions as it has seen.
  double adopt_shares();

 private:
  [[nodiscard]] std::array<double, 3> latest_shares() const;
  /// The share of p that is due to conversions within so many seconds.
  [[nodiscard]] double share_within(double seconds, double join_window) const;
};

}  // namespace clickodds
