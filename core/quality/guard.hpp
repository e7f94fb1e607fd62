#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

namespace clickodds {

struct GuardSettings {
  bool enabled = true;
  /// After this many clicks at a new, steady rate, a hold ends and the model learns that rate.
  double patience = 5000;

  bool operator==(const GuardSettings&) const = default;
};

/// Decides when events may be learned. Two CUSUM tests watch for odds of a click that are 1/8 of
/// the model's (a stall) or 8 times the model's (a flood). While either holds, events are set
/// aside. A feed that flushes its clicks in batches is a stall and a flood by turns, and is right
/// in total: then what was set aside is learned, shuffled. A hold is the alarm for totals that stay
/// wrong for longer than this feed's ever have.
struct Guard {
  enum class Hold : std::uint8_t { none, stall, flood };
  static constexpr std::array<std::string_view, 3> hold_names = {"none", "stall", "flood"};

  /// Each applies to the event in hand and to those that are set aside.
  enum class Ruling : std::uint8_t {
    wait,
    learn,
    park,               ///< The feed is sound again, but they are not. Keep them apart.
    learn_with_parked,  ///< They make up for the parked ones.
  };

  /// Sums over events as they were sampled, in which an event of the usual weight counts 1.
  struct Span {
    double events = 0;
    double clicks = 0;
    double expected = 0;

    Span operator+(const Span& b) const {
      return {events + b.events, clicks + b.clicks, expected + b.expected};
    }
    /// How much it can tell: the number of the rarer label, seen or expected, whichever is more.
    [[nodiscard]] double size() const;
    /// Whether its odds of a click are the model's, to within a factor.
    [[nodiscard]] bool within(double factor) const;
  };

  /// The variance of the mean logit of what is set aside.
  using Doubt = std::function<double()>;

  GuardSettings settings;
  Hold hold = Hold::none;
  std::uint64_t holds = 0;
  double clicks_until_armed = 500;  ///< A model that is still finding the rate expects nothing.
  double stall_evidence = 0;        ///< In nats.
  double flood_evidence = 0;
  double usual_gap = 0;  ///< The most clicks that have lately been out of place and come right.
  Span parked;
  Span so_far;  ///< The feed's own rate, outside holds. It fades.

  /// From when the tests first hold until its events are learned or parked.
  struct Episode {
    Hold began_as = Hold::none;
    Span total;
    double widest_gap = 0;
    bool turning = false;  ///< The other test holds, or has not yet died down.
    std::uint32_t turns = 0;
    Span look;  ///< The last events, which are judged on their own.
    bool look_is_calm = false;
    double changed_clicks = 0;  ///< How long it has seen a rate that could be a real one.
  } episode;

  [[nodiscard]] bool young() const { return clicks_until_armed > 0; }

  /// `q` is the model's probability for the event as sampled.
  Ruling observe(double q, bool label, double weight, const Doubt& doubt);

  /// Whether the events that are set aside may be learned when their stream ends.
  [[nodiscard]] bool suspicion_is_slight() const;

  /// Ends a hold, and lets the model learn the rate that it now gets before watching again.
  void accept_change();

 private:
  void remember(bool label, double weight);
  Ruling follow_episode(const Doubt& doubt);
  bool turned_and_came_right();
  Ruling end_look(const Doubt& doubt);
  Ruling end_episode(Ruling ruling);
};

}  // namespace clickodds
