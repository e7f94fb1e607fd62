#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/features/encoder.hpp"
#include "core/features/examples.hpp"
#include "proto/events/json_decoder.hpp"
#include "server/engine/served_model.hpp"
#include "server/metrics/telemetry.hpp"

namespace clickodds {

/// Throws the HttpError for a rejected query.
void require_accepted(const Verdict& rejection);

/// Scores queries, each against one version of the model. For one thread. Throws HttpError.
class Predictor {
 public:
  struct Answer {
    ServedModel::Head head;
    std::vector<double> logits;
  };

  struct Contribution {
    FeatureName name;
    float x;
    double weight;
  };

  /// The most features in one batch, crosses included. It bounds how long the learner waits, and
  /// other queries behind that.
  static constexpr std::size_t max_batch_features = 2'000'000;

  Predictor(const ServedModel& model, Telemetry& telemetry)
      : model_(model), telemetry_(telemetry) {}

  // An answer expires at the next call.
  const Answer& predict(std::span<const Term> terms, std::vector<Contribution>* parts = nullptr);
  const Answer& predict(const BatchQuery& batch);

 private:
  void begin();
  Features encode(std::span<const Term> terms);
  void note_unknown_fields();
  void keep_shared_terms(const BatchQuery& batch, std::span<const Term> item);
  const Answer& finish();

  const ServedModel& model_;
  Telemetry& telemetry_;
  std::shared_ptr<const FeatureSettings> settings_;
  std::optional<Encoder> encoder_;
  Answer answer_;
  std::size_t features_ = 0;
  std::vector<std::string> unknown_;
  std::vector<std::string_view> overriding_;
  std::vector<Term> terms_;
  ExampleList items_;
};

}  // namespace clickodds
