#pragma once

#include "core/model/optimizer.hpp"

namespace clickodds {

/// Notices that the weights no longer fit the traffic. Over each block of events it regresses the
/// errors on the logit, which shows whether the labels have stopped following it. That score is
/// measured against how much it usually varies, so weights, bursts and a rate that always swings
/// raise no alarm. A CUSUM test adds up the blocks.
struct ChangeDetector {
  /// Sums of the information h and the error e, times powers of the logit.
  struct Block {
    double h = 0;
    double hz = 0;
    double hzz = 0;
    double e = 0;
    double ez = 0;
    double ee = 0;

    void add(const Prediction& prediction, const Target& target);
    /// How many times the variance of plain events the errors have. Uneven weights raise it.
    [[nodiscard]] double noise() const;
  };

  /// The test of one model's slope.
  struct Slope {
    Block block;
    double variance = 1;  ///< Of its scores. Sound, independent events give 1.

    /// Ends the block. The evidence, in standard deviations, that the slope is under a half.
    double close();
  };

  Slope now;
  Slope served;
  double collapse = 0;    ///< The evidence, in standard deviations.
  double mean_logit = 0;  ///< Of the last block, as its labels would have had it.

  /// True when the weights have changed. New weights fool the model both as it stands and as it was
  /// served. The order of events fools only the first, and a change that it has already followed
  /// only the second.
  bool observe(const Prediction& as_it_stands, const Prediction& as_served, const Target& target);

 private:
  bool close_block();
};

}  // namespace clickodds
