#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/aggregates/fit.hpp"
#include "server/commands/model_options.hpp"

namespace clickodds {

struct FitCommandOptions {
  std::vector<std::string> tables;  ///< Files, and folders of them.
  std::string out;
  FeatureOptions features;  ///< Only `bits` and `ignore`.
  RareValueRule rare;
  FitOptions fit;
  std::uint64_t memory = std::uint64_t{4} << 30;
  bool json = false;
};

/// Learns a model from count tables.
void run_fit(const FitCommandOptions& options);

}  // namespace clickodds
