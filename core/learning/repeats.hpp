#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "core/base/hash.hpp"
#include "core/base/random.hpp"
#include "core/features/features.hpp"

namespace clickodds {

/// Notices events that come a second time, as after a retry or a replay. A model that has learned
/// an event is a poor judge of it, and would take its memory of rare ids for skill.
///
/// Sampling keeps every click, so the clicks tell. When two come in an order in which they have
/// come before, the stream is repeating itself, until a click comes that does not follow that
/// order.
struct Repeats {
  static constexpr std::size_t size = 1 << 18;  ///< About as many clicks are remembered.

  std::vector<std::uint32_t> pairs;  ///< Fingerprints. Empty until the first is needed.
  std::uint64_t last_click = 0;
  bool repeating = false;

  /// Clicks that have only common values come in the same order by chance, and do no harm if they
  /// come twice. So only a click with a rare value can begin a repeat.
  void observe_click(const Features& features, bool has_rare_value) {
    const std::uint64_t click = hash_text(
        {reinterpret_cast<const char*>(features.hashes.data()), features.hashes.size_bytes()});
    const std::uint64_t pair = scramble(std::exchange(last_click, click)) + click;
    if (!has_rare_value) {
      repeating = false;
      return;
    }
    pairs.resize(size);
    const auto fingerprint = static_cast<std::uint32_t>(pair >> 32);
    repeating = std::exchange(pairs[pair % size], fingerprint) == fingerprint;
  }
};

}  // namespace clickodds
