#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/health/query_sample.hpp"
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
  /// Of a cross that the model has chosen: how much it lowers the normalized entropy.
  std::optional<double> gain;

  /// It is no cross, queries are meant to have it, and enough events have shown what it is like.
  bool comparable = false;
  double absent_effect = 0;  ///< What lacking it adds to the logit, beyond its mean effect.
  std::string event_value;   ///< One that events have, if that is known.
  NameSet unknown_values;    ///< Those that the queries have.
  /// How many of the queries tell something new. What a batch's items share counts once.
  double telling_queries = 0;
};

/// The model's fields and crosses, the widest spread first. `names` are those of its fields.
std::vector<FieldReport> report_fields(const Weights& weights, const NameSet& names);

/// The same with the shares of these queries, if there are any.
std::vector<FieldReport> report_fields(const ServedModel& model,
                                       std::span<const KeptQuery> queries);

}  // namespace clickodds
