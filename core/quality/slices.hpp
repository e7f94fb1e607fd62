#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/quality/quality.hpp"

namespace clickodds {

/// The most fields whose calibration can be monitored at once.
inline constexpr std::size_t max_monitored = 6;

/// Calibration by the values of one monitored field, in bounded memory. It follows the values that
/// are busiest now.
struct FieldSlices {
  static constexpr std::string_view absent = "(absent)";
  static constexpr std::string_view other = "(other)";
  static constexpr std::size_t max_shown = 50;
  static constexpr std::size_t max_tracked = 1024;
  static constexpr std::size_t longest_value = 128;

  struct Slice {
    Tally tally;          ///< Over its last few thousand clicks, so that it shows the present.
    double variance = 0;  ///< Of the clicks less the expected ones, by chance alone.
    double traffic = 0;   ///< Its recent events. All slices' fade together.

    Slice& operator+=(const Slice& b);
  };
  struct Shown {
    std::string_view value;
    Slice slice;
  };

  std::string field;
  std::map<std::string, Slice, std::less<>> slices;
  std::uint64_t events = 0;

  void add(std::string_view value, double p, bool label, double weight);

  /// The busiest values, the busiest first, and then `other` for the rest.
  [[nodiscard]] std::vector<Shown> busiest(std::size_t count = max_shown) const;
};

// An example's note holds its value of each field that was monitored when it came, by name. So an
// impression that waits through a change of those fields is never counted under the wrong one.

void append_to_note(std::string& note, std::string_view field, std::string_view value);

/// Adds an event to each of the fields that its note has.
void add_by_note(std::span<FieldSlices> fields, std::string_view note, double p, bool label,
                 double weight);

}  // namespace clickodds
