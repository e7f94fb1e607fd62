#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/health/term_sample.hpp"
#include "core/scoring/served_model.hpp"

namespace clickodds {

struct FieldReport {
  struct Shares {
    double absent = 0;
    double unknown = 0;  ///< It has a value without a weight.
  };

  std::string field;
  double spread;  ///< The standard deviation, over recent events, of what it adds to the logit.
  Shares of_events;
  std::optional<Shares> of_queries;
};

/// The model's fields and crosses, the widest spread first. `names` are those of its fields.
std::vector<FieldReport> report_fields(const Weights& weights, const NameSet& names);

/// The same with the shares of these queries, if there are any. The model must not be locked.
std::vector<FieldReport> report_fields(const ServedModel& model, const TermLists& queries);

}  // namespace clickodds
