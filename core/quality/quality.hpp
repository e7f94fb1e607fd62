#pragma once

#include <cstddef>
#include <vector>

namespace clickodds {

/// Weighted sums over scored events. A ratio is NaN while there is nothing to divide by.
struct Tally {
  double events = 0;
  double clicks = 0;
  double expected = 0;  ///< The sum of p.

  void add(double p, bool label, double weight) {
    events += weight;
    clicks += label ? weight : 0;
    expected += weight * p;
  }
  Tally& operator+=(const Tally& other);

  /// The sum of p over the sum of labels.
  [[nodiscard]] double calibration() const;
};

/// Each figure is NaN until the events define it.
struct QualitySummary {
  Tally tally;
  double log_loss;
  double normalized_entropy;
  double auc;
  double calibration;
};

/// Log loss, AUC and calibration of a stream of predictions, in constant memory. AUC comes from a
/// histogram of logits, in which two that are within 0.01 may count as a tie.
struct Quality {
  static constexpr std::size_t bin_count = 2560;
  static constexpr double lowest_logit = -16;
  static constexpr double bins_per_logit = 100;

  Tally total;
  double loss = 0;
  std::vector<Tally> bins = std::vector<Tally>(bin_count);

  static std::size_t bin_of(double z);

  /// `z` is the logit on the original scale, and `p` its sigmoid.
  void add(double z, double p, bool label, double weight);
  Quality& operator+=(const Quality& other);
  void clear();

  [[nodiscard]] QualitySummary summary() const;

  /// At most `groups` groups of events, by rising p, that expect about as many clicks each.
  [[nodiscard]] std::vector<Tally> reliability(std::size_t groups) const;
};

/// Quality over a model's life and over its last 2,000 to 4,000 clicks.
struct QualityHistory {
  static constexpr double clicks_per_period = 2000;

  Quality closed;  ///< Everything before `current`.
  Quality previous;
  Quality current;
  double period_clicks = 0;
  double period_expected = 0;

  /// `weight` is the number of original events that this one stands for, and `share` the part of
  /// that which is due to sampling.
  void add(double z, double p, bool label, double weight, double share);

  [[nodiscard]] Quality lifetime() const { return Quality(closed) += current; }
  [[nodiscard]] Quality recent() const { return Quality(previous) += current; }
};

}  // namespace clickodds
