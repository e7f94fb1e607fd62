#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace clickodds {

enum class Optimizer : std::uint8_t { automatic, sgd, adagrad, ftrl };

inline constexpr std::array<std::string_view, 4> optimizer_names = {"auto", "sgd", "adagrad",
                                                                    "ftrl"};

struct OptimizerSettings {
  Optimizer kind = Optimizer::automatic;
  double learning_rate = 0;  ///< 0 stands for the optimizer's own default.
  double l1 = 0;
  double l2 = 0;

  [[nodiscard]] double rate() const;

  /// Throws UsageError.
  void validate() const;

  bool operator==(const OptimizerSettings&) const = default;
};

/// What one event asks of the model: a label, counted `weight` times, for sigmoid(z + offset).
struct Target {
  bool label = false;
  double weight = 1;
  double odds = 1;    ///< How many times sampling has raised the odds of a click.
  double offset = 0;  ///< Its logarithm.
  double unit = 1;    ///< The weight of an ordinary event.

  /// For a learner that gets only 1 in r of the non-clicks.
  [[nodiscard]] Target thinned(double r) const {
    return r == 1 ? *this : Target{label, weight, odds * r, offset + std::log(r), unit};
  }
};

/// What a model makes of an event.
struct Prediction {
  double z;  ///< The logit, on the original scale.
  double q;  ///< The probability of a click among events as they were sampled.
};

}  // namespace clickodds
