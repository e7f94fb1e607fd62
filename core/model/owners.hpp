#pragma once

#include <algorithm>
#include <cstdint>

#include "core/model/slot.hpp"

namespace clickodds {

/// Gives each slot to one of the features that fall on it. To the others it is empty, so no value
/// is scored with another's weight, or disturbs it.
///
/// The owner's **claim** grows whenever it comes, and wears down whenever another feature does,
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
  /// Whether the feature is not the owner, and will not be after `learn`.
  [[nodiscard]] bool keep_out(const Slot& slot, std::uint32_t hash) const {
    return !match(slot.w, hash) && mark(slot.state) > 1;
  }

  /// Calls `change(slot)` on what the feature has there, unless it is kept out. The result is
  /// rounded by `chance`, which must be uniform, so that the smallest steps count on average.
  void learn(Slot& slot, std::uint32_t hash, std::uint8_t chance, auto change) const {
    // An owner loses its slot only to features that come over four times as often.
    constexpr int growth = 4;
    if (!on) return change(slot);
    if (keep_out(slot, hash)) [[unlikely]] {
      --mark(slot.state);
      return;
    }
    const int claim = match(slot.w, hash) ? std::min(mark(slot.state) + growth, 255) : 1;
    const Slot& marked = seen_by(slot, hash);
    Slot own{unmarked(marked.w), unmarked(marked.state)};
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

 private:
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
