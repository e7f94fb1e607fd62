#pragma once

#include <cstdint>
#include <string>

namespace clickodds {

/// Something that is probably a mistake, though the events were taken. The message names the
/// remedy.
struct Notice {
  enum class Kind : std::uint8_t {
    continuous_field,
    upstream_r_mismatch,
    unmatched_flag,
    id_amounts,
    sorted_labels,
  };
  Kind kind;
  std::string message;
};

}  // namespace clickodds
