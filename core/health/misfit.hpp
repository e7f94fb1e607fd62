#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/quality/quality.hpp"
#include "core/quality/slices.hpp"

namespace clickodds {

/// Whether a tally's clicks are too far from the expected ones for chance. `variance` is the sum of
/// its events' squared errors, which allows for weights and for sampling.
bool beyond_chance(const Tally& tally, double variance);

/// In words. `ratio` is p over what it should be.
std::string how_far_off(double ratio);

struct WrongSlice {
  std::string field;
  std::string value;
  Tally tally;
};

/// Of the busiest slices whose p is clearly wrong, and wrong in a way that the rest of their
/// field's is not, the one that misplaces the most clicks.
std::optional<WrongSlice> worst_slice(std::span<const FieldSlices> fields);

}  // namespace clickodds
