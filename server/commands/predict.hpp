#pragma once

#include <string>

#include "server/input/log_reader.hpp"

namespace clickodds {

struct PredictOptions {
  InputOptions input;
  std::string model;
  std::string out = "-";
  bool ids = false;
  bool json = false;
};

/// Writes one probability for each row. A bad row gets `nan`, so that the rows stay aligned.
void run_predict(PredictOptions options);

}  // namespace clickodds
