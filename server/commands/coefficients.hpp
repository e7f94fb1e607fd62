#pragma once

#include <string>

#include "core/model/coefficients.hpp"

namespace clickodds {

struct CoefficientsOptions {
  std::string model;
  CoefficientQuery query;
  std::string out = "-";
  bool json = false;
};

void run_coefficients(const CoefficientsOptions& options);

}  // namespace clickodds
