#pragma once

#include <cstddef>

#include "core/model/optimizer.hpp"
#include "core/model/slot.hpp"

namespace clickodds {

/// The prior of each of `count` fields, before any has learned its own. The variance of the whole
/// logit is what carries over between data sets, so each field starts with a share of that.
Prior first_prior(std::size_t count);

/// The first rate may be 50 times off, which is two deviations.
inline constexpr Prior bias_prior{.precision = {0.25F, 0.25F, 0.25F, 1}};

/// A slot for a weight that was learned elsewhere. At least half of its precision counts as
/// information, so that it at most doubles if its field's prior turns out to be wider.
Slot slot_with(double weight, Lanes precision, const Prior& prior);

/// One event's update under `auto`. Each lane is an extended Kalman filter with a diagonal
/// covariance. With T a weight's precision, and x its feature's amount:
///
///     q = sigmoid(z + offset)    h = weight q (1 - q)    V = sum of x^2 / T    k = 1 / (1 + h V)
///     gain = k weight (y - q)    shrink = k h
///
///     information += shrink x^2 (1 - floor^2 T^2) (1 + shrink x^2 / T)
///     evidence    += gain x + (that change) * (the weight + gain x / T)
///
/// The variance 1 / T falls with information and not with the number of events, so the same
/// settings serve rare and common clicks and any r. It stays above the floor, so a weight can
/// always follow drift. The spare number of each vector updates the slot's trace by the same
/// arithmetic.
struct Step {
  /// How much information a trace remembers, which is about as many clicks.
  static constexpr float trace_memory = 30;
  /// A trace beyond 3.5 of its standard deviations, sqrt(trace_memory / 2), may be a surprise.
  static constexpr float surprising_trace = 13.55F;

  Lanes gain{};
  Lanes shrink{};
  Lanes floor{};
  float dither = 0;
  /// How many times the gain counts for a feature that is only now getting its slot.
  float first_times = 1;

  /// For the bias. `z` and `variance` are those of the lanes' logits.
  static Step of(const LaneSums& z, Lanes variance, const Target& target, float dither);

  /// For each of the event's `count` values. `common_trace` is a trace of all traffic's errors,
  /// which it updates: an error that all traffic has is for the bias to follow.
  [[nodiscard]] Step for_values(std::size_t count, float& common_trace) const;

  [[nodiscard]] Step for_amount(float x) const {
    return {gain * x, shrink * (x * x), floor, dither};
  }
};

/// If the slot's trace is a surprise, makes the main lane as unsure of the weight as of a new one.
void follow_surprise(Slot& slot, const Prior& prior);

}  // namespace clickodds
