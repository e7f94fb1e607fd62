#pragma once

#include <string>
#include <vector>

#include "core/health/term_sample.hpp"
#include "core/scoring/served_model.hpp"

namespace clickodds {

/// The fields that queries have far more often than the events being learned, or far less often.
/// Calibration cannot show that, since it is measured on the events alone.
struct FieldSkew {
  struct Share {
    std::string field;
    double of_events;
    double of_queries;
  };

  std::vector<Share> fields;
  /// The queries' mean p, over what it would be if they had these fields as often as the events.
  double p_ratio = 1;
};

/// Only fields that the model has learned count. It must have its settings, and not be locked.
FieldSkew find_field_skew(const ServedModel& model, const TermLists& events,
                          const TermLists& queries);

}  // namespace clickodds
