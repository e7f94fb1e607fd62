#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "server/input/log_reader.hpp"

namespace clickodds {

struct EvaluateOptions {
  InputOptions input;
  std::string model;
  std::vector<std::string> by;
  std::size_t top = 20;  ///< Values shown for each of those fields.
  std::string html;
  bool json = false;
};

void run_evaluate(const EvaluateOptions& options);

}  // namespace clickodds
