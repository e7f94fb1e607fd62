#pragma once

#include <string>
#include <vector>

namespace clickodds {

struct RescaleOptions {
  std::vector<std::string> files = {"-"};
  double r = 1;
  std::string column;  ///< A name or a number from 1. Needed when a line has several.
  bool logits = false;
  std::string out = "-";
};

/// Turns each q, from a learner of sampled traffic, into the p of the original traffic.
void run_rescale(const RescaleOptions& options);

}  // namespace clickodds
