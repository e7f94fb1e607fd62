#pragma once

#include <string>

#include "server/commands/model_options.hpp"
#include "server/input/log_reader.hpp"

namespace clickodds {

struct TrainOptions {
  InputOptions input;
  ModelOptions model;
  std::string out;
  bool close_windows = false;
  bool json = false;
};

void run_train(TrainOptions options);

/// Buckets the counts of a Criteo log for a new model, unless the user has said what they are.
void apply_format_defaults(LogFormat format, FeatureOptions& features);

}  // namespace clickodds
