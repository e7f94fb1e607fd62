#pragma once

#include <algorithm>
#include <cstdint>

#include "core/model/slot.hpp"

namespace clickodds {

/// Gives each slot to one of the features that fall on it. The others are **strangers**: they have
/// no weight and no part in learning, so no value is scored with another's weight, or disturbs it.
///
/// The owner's **claim** grows whenever it comes, and wears down whenever a stranger does,
/// which takes over, without a weight, once the claim is gone. So what is in use keeps its slot
/// against any number of ids that come once, and what is dead gives it up within 255 events.
///
/// Eight bits of the owner's hash stand in the lowest byte of the last lane's weight, so they go
/// wherever the weights go. The claim stands likewise in its variance. That lane expects change,
/// and never knows a weight to the five digits that are left.
struct Owners {
  /// Or else all features on a slot share its weight.
  bool on = false;

  /// Whether these are the feature's weights. For 1 other feature in 256 it says so too.
  [[nodiscard]] bool match(const Lanes& w, std::uint32_t hash) const {
    return !on || mark(w) == tag(hash);
  }
  [[nodiscard]] const Lanes& seen_by(const Lanes& w, std::uint32_t hash) const {
    return match(w, hash) ? w : vacant.w;
  }
  [[nodiscard]] const Slot& seen_by(const Slot& slot, std::uint32_t hash) const {
    return match(slot.w, hash) ? slot : vacant;
  }
  [[nodiscard]] bool is_stranger(const Slot& slot, std::uint32_t hash) const {
    return !match(slot.w, hash) && slot.used();
  }

  /// What a stranger does in place of learning. True if that has made it the owner.
  static bool contest(Slot& slot, std::uint32_t hash, Lanes first_variance) {
    if (--mark(slot.state) != 0) return false;
    slot = {Lanes{}, first_variance};
    mark(slot.w) = tag(hash);
    mark(slot.state) = 2;  // Or two that always come together would take turns, and never learn.
    return true;
  }

  /// Calls `change(slot)` for a feature that is no stranger. The result is rounded by `chance`,
  /// which must be uniform, so that the smallest steps count on average.
  void learn(Slot& slot, std::uint32_t hash, std::uint8_t chance, auto change) const {
    if (!on) return change(slot);
    const int claim = std::min(mark(slot.state) + (mark(slot.state) == 0 ? 1 : growth), 255);
    Slot own{unmarked(slot.w), unmarked(slot.state)};
    change(own);
    const LaneBits up = {0, 0, 0, chance};
    slot = {std::bit_cast<Lanes>(std::bit_cast<LaneBits>(own.w) + up),
            std::bit_cast<Lanes>(std::bit_cast<LaneBits>(own.state) + up)};
    mark(slot.w) = tag(hash);
    mark(slot.state) = claim;
  }

  /// `changed`, with the owner and the claim of `slot`.
  [[nodiscard]] Slot like(const Slot& slot, const Slot& changed) const {
    if (!on) return changed;
    Slot marked = changed;
    mark(marked.w) = mark(slot.w);
    mark(marked.state) = mark(slot.state);
    return marked;
  }

  /// For a copy of a slot that its owner may never come to.
  [[nodiscard]] Slot weakly_held(const Slot& slot) const {
    Slot copy = slot;
    if (on) mark(copy.state) = std::min<int>(mark(slot.state), 1 + growth);
    return copy;
  }

 private:
  /// An owner that has come twice loses its slot only to features that come four times as often.
  static constexpr int growth = 4;
  static constexpr Slot vacant{};
  static constexpr std::size_t marked_byte = sizeof(Lanes) - sizeof(float);

  /// A hash's top bits are its slot, and a cross's lowest bit is always 1.
  static std::uint8_t tag(std::uint32_t hash) { return hash >> 1; }
  static std::uint8_t mark(const Lanes& lanes) {
    return reinterpret_cast<const std::uint8_t*>(&lanes)[marked_byte];
  }
  static std::uint8_t& mark(Lanes& lanes) {
    return reinterpret_cast<std::uint8_t*>(&lanes)[marked_byte];
  }
  static Lanes unmarked(Lanes lanes) {
    return std::bit_cast<Lanes>(std::bit_cast<LaneBits>(lanes) & LaneBits{~0, ~0, ~0, ~0xff});
  }
};

}  // namespace clickodds
