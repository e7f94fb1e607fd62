#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace clickodds {

/// Something that is probably a mistake, though nothing was refused.
enum class Warning : std::uint8_t {
  continuous_field,
  upstream_r_mismatch,
  unknown_field,
  crowded_table,
  late_clicks,
  guard_hold,
  unmatched_flag,
  id_amounts,
  sorted_labels,
  unusable_served_p,
  outlier,
  heavy_weight,
  model_restart,
  wrong_clock,
  two_spellings,
  wrong_key,
  unmatched_click,
  model_rejects,
};

inline constexpr auto warning_names = std::to_array<std::string_view>(
    {"continuous_field", "upstream_r_mismatch", "unknown_field", "crowded_table", "late_clicks",
     "guard_hold", "unmatched_flag", "id_amounts", "sorted_labels", "unusable_served_p", "outlier",
     "heavy_weight", "model_restart", "wrong_clock", "two_spellings", "wrong_key",
     "unmatched_click", "model_rejects"});

/// The message names the remedy.
struct Notice {
  Warning kind;
  std::string message;
};

}  // namespace clickodds
