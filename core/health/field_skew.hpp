#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/health/field_report.hpp"

namespace clickodds {

/// How queries differ from the events that a model has learned. Calibration cannot show that, since
/// it is measured on the events alone. It needs only a version of the model, which a replica has
/// too.
struct FieldSkew {
  /// Those that queries have far more often than events, or far less often.
  std::vector<FieldReport> lacking;
  /// The queries' mean p, over what it would be if they had those fields as often as the events.
  double p_ratio = 1;
  /// Those in which queries have values that the model does not know, far more often than events
  /// do.
  std::vector<FieldReport> unknown;

  [[nodiscard]] bool empty() const { return lacking.empty() && unknown.empty(); }
  /// Whether it makes the mean p over 10% wrong, or costs most queries a strong field.
  [[nodiscard]] bool spoils_p() const;
  /// What differs and what to do, or nothing. `queries` is what to call them.
  [[nodiscard]] std::string message(std::string_view queries = "queries") const;
};

FieldSkew find_field_skew(const ServedModel& model, std::span<const KeptQuery> queries);

}  // namespace clickodds
