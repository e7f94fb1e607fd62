#pragma once

#include <string>

#include "core/health/query_sample.hpp"
#include "core/learning/state.hpp"
#include "core/scoring/scorer.hpp"
#include "proto/datasets/log_options.hpp"

namespace clickodds {

/// Serves a model file to a command, and warns of fields that it was never trained on.
class SavedModel final : private ServedModel {
 public:
  explicit SavedModel(const std::string& path);

  [[nodiscard]] const FeatureSettings& settings() const { return state_.model.features(); }
  [[nodiscard]] const ModelRole& role() const { return state_.role; }
  [[nodiscard]] const ExpectedFields& expected_fields() const { return expected_; }

  /// Sets `z` to the logit of a click, if the event is accepted.
  Verdict score(const Event& event, double& z);
  /// Call after the last row. It warns if they were unlike the events that the model has learned.
  void finish() const;

 private:
  State state_;
  ExpectedFields expected_;
  Scorer scorer_{*this};
  NameSet warned_;
  QuerySample rows_{[] { return 0.0; }};  ///< Without a clock, the same rows give the same sample.
  std::size_t to_skip_ = 0;
};

}  // namespace clickodds
