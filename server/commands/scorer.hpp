#pragma once

#include <string>

#include "core/features/encoder.hpp"
#include "core/learning/state.hpp"
#include "proto/datasets/log_options.hpp"

namespace clickodds {

/// Scores events with a saved model, and warns of fields that it was never trained on.
class Scorer {
 public:
  explicit Scorer(const std::string& model_path);

  [[nodiscard]] const FeatureSettings& settings() const { return encoder_.settings(); }
  [[nodiscard]] const ExpectedFields& fields() const { return fields_; }

  /// Sets `z` to the logit of a click, if the event is accepted.
  Verdict score(const Event& event, double& z);

 private:
  void check_trained(Field& field);

  State state_;
  Encoder encoder_;
  ExpectedFields fields_;
  NameSet warned_;
};

}  // namespace clickodds
