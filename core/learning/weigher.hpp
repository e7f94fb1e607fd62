#pragma once

#include <array>
#include <cstdint>

#include "core/features/examples.hpp"
#include "core/model/optimizer.hpp"
#include "core/sampling/sampler.hpp"

namespace clickodds {

/// Turns an event's weight and sampling into what it asks of the model.
///
/// A feed whose non-clicks weigh 1,000 each is a sampled feed in other words, and the learner takes
/// it as one: dividing every non-click's weight by c, and adding ln c to every event's offset,
/// leaves the best model as it was for any c. With c as the ratio of the labels' usual weights,
/// both labels weigh alike, and no step or test has to cope with events 1,000 times the others.
struct Weigher {
  struct Usual {
    double mean = 1;
    double heaviest = 0;  ///< It fades.
    std::uint64_t count = 0;
  };

  std::array<Usual, 2> by_label;
  std::uint64_t cut = 0;  ///< Events that were far heavier than any before them.

  /// Notes an event's weight, and returns what it is to count for.
  float admit(bool label, float weight);

  [[nodiscard]] Target target_of(const Example& example, Correction correction) const;
};

}  // namespace clickodds
