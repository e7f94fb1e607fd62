#include "core/model/optimizer.hpp"

#include "core/base/failure.hpp"

namespace clickodds {

double OptimizerSettings::rate() const {
  if (learning_rate > 0) return learning_rate;
  return kind == Optimizer::sgd ? 0.02 : 0.1;
}

void OptimizerSettings::validate() const {
  const auto check = [&](std::string_view flag, double value) {
    constexpr double largest = 1e6;
    if (!(value >= 0 && value <= largest)) {
      throw UsageError("{} must be from 0 to {:.0f}, not {}", flag, largest, value);
    }
    if (value != 0 && kind == Optimizer::automatic) {
      throw UsageError("{} needs --optimizer sgd, adagrad or ftrl: auto chooses its own", flag);
    }
  };
  check("--learning-rate", learning_rate);
  check("--l1", l1);
  check("--l2", l2);
}

}  // namespace clickodds
