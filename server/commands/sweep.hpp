#pragma once

#include <cstdint>
#include <vector>

#include "server/commands/model_options.hpp"
#include "server/input/log_reader.hpp"

namespace clickodds {

struct SweepOptions {
  InputOptions input;
  ModelOptions model;
  std::vector<double> rates;  ///< Empty: chosen by how rare the clicks are.
  std::uint32_t seeds = 3;
  double max_loss = 1;  ///< The percentage by which normalized entropy may pass that of r = 1.
  bool json = false;
};

/// Hashes the logs once into a temporary file, and learns from that for each r and seed in turn.
void run_sweep(SweepOptions options);

}  // namespace clickodds
