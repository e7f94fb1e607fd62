#pragma once

#include <array>

namespace clickodds {

struct Interval {
  double low;
  double high;
};

/// How a model's normalized entropy differs from a baseline's on the same events. Both pay alike
/// for most of the luck of the labels, so the difference is far surer than either figure.
class Comparison {
 public:
  /// `weight` is the number of original events that this one stands for.
  void add(double p, double baseline_p, bool label, double weight);
  Comparison& operator+=(const Comparison& other);

  // Each is NaN until there are both clicks and non-clicks.
  [[nodiscard]] double normalized_entropy() const;
  [[nodiscard]] double baseline_normalized_entropy() const;
  /// Below 0 when the model is the better one.
  [[nodiscard]] double difference() const;
  /// 95%, for events that are independent.
  [[nodiscard]] Interval interval() const;

 private:
  /// Over the events of one label, with w an event's weight, and d its loss less the baseline's.
  struct Sums {
    double w = 0;
    double w_loss = 0;
    double wd = 0;
    double ww = 0;
    double wwd = 0;
    double wwdd = 0;
  };

  /// What always giving the click rate loses on an event with this label, and on all events.
  [[nodiscard]] double constant_loss(const Sums& label) const;
  [[nodiscard]] double constant_loss() const;

  std::array<Sums, 2> by_label_;
};

}  // namespace clickodds
