#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "core/aggregates/tables.hpp"
#include "server/commands/model_options.hpp"
#include "server/input/log_reader.hpp"

namespace clickodds {

struct AggregateOptions {
  InputOptions input;
  std::string out;
  FeatureOptions features;  ///< Its crosses are the pairs to count. None means all.
  RareValueRule rare;
  std::size_t folds = 2;
  double noise_sigma = 0;
  std::optional<std::uint64_t> seed;
  std::uint64_t memory = std::uint64_t{4} << 30;
  bool json = false;
};

/// Counts the rows of logs into tables.
void run_aggregate(const AggregateOptions& options);

}  // namespace clickodds
