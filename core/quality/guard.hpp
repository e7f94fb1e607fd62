#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace clickodds {

struct GuardSettings {
  bool enabled = true;
  /// After this many clicks at a new, steady rate, a hold ends and the model learns that rate.
  double patience = 5000;

  bool operator==(const GuardSettings&) const = default;
};

/// Watches for a click rate far from what the model expects, with two CUSUM tests: that the odds
/// of a click are 1/8 of the model's (a stall), and that they are 8 times the model's (a flood).
struct Guard {
  enum class Hold : std::uint8_t { none, stall, flood };
  static constexpr std::array<std::string_view, 3> hold_names = {"none", "stall", "flood"};

  enum class Ruling : std::uint8_t {
    learn,    ///< Learn the events that were set aside, and this one.
    suspect,  ///< Set it aside, so that the model is still good if a hold follows.
    hold,     ///< Drop it, and those that were set aside.
  };

  /// Sums over events, in clicks of average weight.
  struct Span {
    double events = 0;
    double clicks = 0;
    double expected = 0;

    [[nodiscard]] double size() const { return clicks > expected ? clicks : expected; }
    [[nodiscard]] double odds_ratio() const;
  };

  GuardSettings settings;
  Hold hold = Hold::none;
  std::uint64_t holds = 0;
  double clicks_until_armed = 500;  ///< A model that is still finding the rate expects nothing.
  double click_weight = 1;          ///< A running mean.
  double stall_evidence = 0;        ///< In nats.
  double flood_evidence = 0;
  Span span;                  ///< Since suspicion began, or since the last look during a hold.
  double changed_clicks = 0;  ///< How long a hold has seen a rate that could be a real one.

  /// `q` is the model's probability for the event as sampled. `can_wait` is false when there is
  /// no room to set more events aside, which forces a decision.
  Ruling observe(double q, bool label, double weight, bool can_wait);

  /// Drops the suspicion of a stall, and says so, if clicks are coming at anything like their usual
  /// share of the sampled events. It is then the model that expects too many, as after a burst.
  bool clear_if_usual(double usual_q);

  /// Whether events set aside may be learned when their stream ends.
  [[nodiscard]] bool suspicion_is_slight() const;

  /// Ends a hold, and lets the model learn the rate that it now gets before watching again.
  void accept_change();

 private:
  Ruling watch(double q, bool label, double weight, bool can_wait);
  Ruling wait_for_recovery();
  void start_watching();
};

}  // namespace clickodds
