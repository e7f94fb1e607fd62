#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "core/quality/quality.hpp"

namespace clickodds {

/// Calibration by the values of one monitored field. The first values seen get a slice each.
struct FieldSlices {
  static constexpr std::size_t absent = 0;
  static constexpr std::size_t other = 1;
  static constexpr std::size_t max_slices = 2 + 50;

  std::string field;
  std::vector<std::string> values = {"(absent)", "(other)"};
  std::vector<Tally> tallies = std::vector<Tally>(max_slices);

  /// A slice remembers a few thousand of its clicks, so that it shows the present.
  void add(std::size_t slice, double p, bool label, double weight) {
    constexpr double remembered_clicks = 4000;
    Tally& tally = tallies[std::min(slice, max_slices - 1)];
    tally.add(p, label, weight);
    if (label && tally.clicks > remembered_clicks * weight) {
      tally = {tally.events / 2, tally.clicks / 2, tally.expected / 2};
    }
  }
};

}  // namespace clickodds
