#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace clickodds {

/// The logit that a model served for an event whose label has now come.
struct Judged {
  std::uint64_t key = 0;  ///< The same for every model.
  float z = 0;
  float weight = 1;
  float r = 1;  ///< It judged 1 in so many such events, among them all that a higher r takes.
  bool label = false;
};

/// Compares a challenger with the model that it came from, by their losses on the same events.
///
/// People look at the verdict again and again, so the bounds are a confidence sequence, which holds
/// at all times at once (Waudby-Smith and others 2024, "Time-uniform central limit theory"). After
/// t blocks of events, whose differences in loss have the deviation s, the mean difference is
/// within
///
///     s sqrt(2 (t k + 1) / (t^2 k) ln(sqrt(t k + 1) / alpha))
struct Contest {
  enum class Result : std::uint8_t { undecided, better, worse };
  static constexpr std::array<std::string_view, 3> result_names = {"undecided", "better", "worse"};

  /// Of the challenger's normalized entropy less its origin's. NaN until there are enough events.
  struct Standing {
    double difference;
    double low;
    double high;
    Result result;
  };

  struct Block {
    double difference = 0;
    double events = 0;
    double clicks = 0;
    std::uint32_t click_rows = 0;
  };

  Block open;
  Block closed;  ///< The sums over all the others.
  double blocks = 0;
  double squares = 0;  ///< Of their differences.

  /// Pairs the events that both have judged.
  void add(std::span<const Judged> challenger, std::span<const Judged> origin);

  /// For when the two trade places.
  void reverse() {
    open.difference = -open.difference;
    closed.difference = -closed.difference;
  }

  [[nodiscard]] Standing standing() const;
};

}  // namespace clickodds
