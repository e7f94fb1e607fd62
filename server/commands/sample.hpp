#pragma once

#include <string>

#include "core/sampling/sampler.hpp"
#include "server/input/log_reader.hpp"

namespace clickodds {

struct SampleOptions {
  InputOptions input;
  SamplingSettings sampling;
  std::string out = "-";
};

/// Copies every click and 1 in r non-clicks: the ones that `train` keeps with the same seed.
void run_sample(const SampleOptions& options);

}  // namespace clickodds
