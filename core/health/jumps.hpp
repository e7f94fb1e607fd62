#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace clickodds {

/// Clicks, and a sample of the non-clicks.
struct LabelCounts {
  // In the original traffic:
  float clicks = 0;
  float negatives = 0;
  // As they came, which says how much they can tell:
  float click_rows = 0;
  float negative_rows = 0;

  [[nodiscard]] bool empty() const { return click_rows + negative_rows == 0; }
  [[nodiscard]] double odds() const { return double{clicks} / negatives; }

  /// These, and `times` the others.
  [[nodiscard]] LabelCounts plus(const LabelCounts& b, float times = 1) const {
    return {clicks + times * b.clicks, negatives + times * b.negatives,
            click_rows + times * b.click_rows, negative_rows + times * b.negative_rows};
  }
};

/// A sudden and large change in a click rate.
struct Jump {
  enum class Of : std::uint8_t { all, value, sender };

  Of of = Of::all;
  std::uint32_t hash = 0;  ///< Of the value, or of the sender's name.
  std::string field;
  std::string name;                ///< The value's or the sender's.
  std::uint64_t after_clicks = 0;  ///< How many the model had learned when it began.
  double clicks = 0;
  double expected = 0;  ///< At the earlier rate.
  std::uint64_t serial = 0;
  bool over = false;
};

/// The jumps that last, and the latest of those that are over, which a reader may have missed.
struct Jumps {
  static constexpr std::size_t most = 32;

  std::vector<Jump> list;  ///< Oldest first.
  std::uint64_t count = 0;

  /// Null if so many last that there is no room.
  Jump* begin(Jump::Of of, std::uint32_t hash);
  /// Null unless it lasts.
  Jump* find(Jump::Of of, std::uint32_t hash);
  void end(Jump::Of of, std::uint32_t hash);
};

}  // namespace clickodds
