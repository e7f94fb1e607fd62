#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "core/model/lanes.hpp"

namespace clickodds {

/// What a lane assumes of a field's value before it has seen it. The spare numbers stay 1 and 0.
struct alignas(2 * sizeof(Lanes)) Prior {
  Lanes precision{1, 1, 1, 1};
  Lanes mean{};
};

/// A prior and the events together:
///
///     precision = information + prior precision
///     weight    = (evidence + prior precision * prior mean) / precision
///
/// So when a field's prior changes, all of its weights follow at once.
struct Belief {
  Lanes weight;
  Lanes precision;
};

/// Gives a slot to one of the features that hash to it. The others are strangers: they are scored
/// as new values of their field, and learn nothing.
///
/// The claim grows whenever the owner comes, and falls by 1 whenever a stranger does. The stranger
/// that would make it 0 takes the slot, emptied. So a value that is in use keeps its slot against
/// any number of ids that come once, and a dead one gives it up within 255 events.
struct Owner {
  static constexpr int growth = 4;

  /// 0 means that the slot is open: all features share it, until `auto` learns one of them.
  std::uint8_t claim;
  std::uint8_t tag;   ///< Eight bits of the owner's hash, so 1 stranger in 256 passes for it.
  std::uint8_t used;  ///< 1 once the slot has a weight.
  std::uint8_t has_amounts;  ///< 1 if the weight is for x as the slot's Range has `scaled` it.

  /// A hash's top bits are its slot, and a cross's lowest bit is always 1.
  static std::uint8_t tag_of(std::uint32_t hash) { return hash >> 1; }
  [[nodiscard]] bool admits(std::uint32_t hash) const { return claim == 0 || tag == tag_of(hash); }
};

/// What the events say of one value, apart from any prior. One cache miss fetches all of it.
struct alignas(2 * sizeof(Lanes)) Slot {
  std::array<float, lane_count> evidence;
  float trace;  ///< A fading sum of the value's errors in the main lane.
  std::array<float, lane_count> information;
  Owner owner;

  [[nodiscard]] bool used() const { return owner.used != 0; }
  /// The slot as this feature finds it, which for a stranger is empty.
  [[nodiscard]] const Slot& seen_by(std::uint32_t hash) const;

  /// Its first and last 16 bytes.
  [[nodiscard]] std::array<Lanes, 2> halves() const {
    return std::bit_cast<std::array<Lanes, 2>>(*this);
  }

  [[nodiscard]] Belief belief(const Prior& prior) const {
    const auto [low, high] = halves();
    const Lanes precision = without_spare(high) + prior.precision;
    return {(without_spare(low) + prior.precision * prior.mean) / precision, precision};
  }

  /// The reverse. A precision below the prior's counts as the prior's.
  void set_belief(const Belief& belief, const Prior& prior) {
    for (std::size_t k = 0; k < lane_count; ++k) set_lane(k, belief, prior);
  }

  void set_lane(std::size_t k, const Belief& belief, const Prior& prior) {
    const float lambda = prior.precision[k];
    information[k] = belief.precision[k] > lambda ? belief.precision[k] - lambda : 0;
    evidence[k] = belief.weight[k] * (information[k] + lambda) - lambda * prior.mean[k];
    owner.used = 1;
  }

  /// Adds to the weights, and leaves their precision.
  void shift(Lanes change, const Prior& prior) {
    for (std::size_t k = 0; k < lane_count; ++k)
      evidence[k] += change[k] * (information[k] + prior.precision[k]);
  }

  /// For a slot that was read from a file.
  [[nodiscard]] bool sound() const {
    const auto [low, high] = halves();
    return is_finite(low) && is_finite(without_spare(high)) && high[0] >= 0 && high[1] >= 0 &&
           high[2] >= 0 && owner.used <= 1 && owner.has_amounts <= 1;
  }
};

inline constexpr Slot empty_slot{};

inline const Slot& Slot::seen_by(std::uint32_t hash) const {
  return owner.admits(hash) ? *this : empty_slot;
}

}  // namespace clickodds
