#pragma once

#include "core/features/examples.hpp"
#include "core/health/click_pace.hpp"
#include "core/health/leaks.hpp"
#include "core/health/rate_step.hpp"
#include "core/health/track_record.hpp"
#include "core/quality/guard.hpp"

namespace clickodds {

/// Compares the clicks with what was expected of them, by the model and by the feed's own past. It
/// follows the guard, and the verdict and the checkpoints read it, so they cannot disagree.
struct Monitor {
  /// What it knows of the click rates of one stream. A model that goes elsewhere leaves it behind.
  struct Rates {
    Period period;
    std::uint64_t negatives = 0;  ///< The rows of that period, in the sample or not.
    std::uint32_t one_in = 1;     ///< The sample of the non-clicks.
    double due = 0;               ///< The clicks that the period would have had at the usual pace.
    bool after_click = false;
    SliceWatch slices;
    RateStep step;
    Jumps jumps;
  };

  ClickPace pace;
  TrackRecord record;
  Leaks leaks;
  Rates rates;
  bool in_hold = false;
  std::vector<FeatureName> burst;  ///< The values that a flood which is being held comes with.

  /// Names the sender of the events that follow.
  void hear(std::string_view sender) { rates.slices.hear(sender, rates.jumps); }
  /// Takes a labelled event. Where the rates go by a sample of both labels, it `stands_for` so
  /// many, or for 0 if it is not in that.
  void add(const ExampleView& view, std::uint32_t stands_for, std::uint64_t learned_clicks,
           const NameList& names);
  /// Call after each of the guard's rulings.
  void follow(const Guard& guard, const NameList& names) {
    if (in_hold || guard.hold != Guard::Hold::none) [[unlikely]]
      follow_hold(guard.hold, names);
  }

  /// Whether a model that went on learning would have followed a broken click feed down.
  [[nodiscard]] bool clicks_have_stopped() const { return pace.stalled || record.without_clicks(); }

 private:
  void follow_hold(Guard::Hold hold, const NameList& names);
  void end_period(std::uint64_t learned_clicks, const NameList& names);
};

}  // namespace clickodds
