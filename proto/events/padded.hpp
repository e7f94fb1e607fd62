#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace clickodds {

/// Text that is followed by `padding` readable bytes, so that vector loads may run past its end.
struct Padded {
  static constexpr std::size_t padding = 64;

  std::string_view text;

  /// Makes room behind a string. The result expires when the string changes.
  static Padded of(std::string& string) {
    string.reserve(string.size() + padding);
    return {string};
  }
};

}  // namespace clickodds
