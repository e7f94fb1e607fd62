#include "core/quality/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace clickodds {

void Comparison::add(double p, double baseline_p, bool label, double weight) {
  const auto loss_at = [label](double q) { return label ? -std::log(q) : -std::log1p(-q); };
  const double loss = loss_at(p);
  const double wd = weight * (loss - loss_at(baseline_p));
  Sums& sums = by_label_[label ? 1 : 0];
  sums.w += weight;
  sums.w_loss += weight * loss;
  sums.wd += wd;
  sums.ww += weight * weight;
  sums.wwd += weight * wd;
  sums.wwdd += wd * wd;
}

Comparison& Comparison::operator+=(const Comparison& other) {
  for (std::size_t label = 0; label < by_label_.size(); ++label) {
    Sums& a = by_label_[label];
    const Sums& b = other.by_label_[label];
    a = {a.w + b.w, a.w_loss + b.w_loss, a.wd + b.wd, a.ww + b.ww, a.wwd + b.wwd, a.wwdd + b.wwdd};
  }
  return *this;
}

double Comparison::constant_loss(const Sums& label) const {
  return label.w > 0 ? -std::log(label.w / (by_label_[0].w + by_label_[1].w)) : NAN;
}

double Comparison::constant_loss() const {
  const auto& [negatives, clicks] = by_label_;
  return negatives.w * constant_loss(negatives) + clicks.w * constant_loss(clicks);
}

double Comparison::normalized_entropy() const {
  return (by_label_[0].w_loss + by_label_[1].w_loss) / constant_loss();
}

double Comparison::baseline_normalized_entropy() const {
  return normalized_entropy() - difference();
}

double Comparison::difference() const {
  return (by_label_[0].wd + by_label_[1].wd) / constant_loss();
}

// The difference is a ratio, D = (sum of w d) / (sum of w b), with b the constant's loss on an
// event. The delta method gives it the variance
//
//     V = sum of w^2 (d - D b)^2 / (sum of w b)^2,
//
// which covers weights and sampled negatives. That b depends on the click rate adds nothing to
// first order, since the rate is what makes the sum of w b least.
Interval Comparison::interval() const {
  constexpr double z = 1.959964;
  const double centre = difference();
  double squares = 0;
  for (const Sums& sums : by_label_) {
    const double db = centre * constant_loss(sums);
    squares += sums.wwdd - 2 * db * sums.wwd + db * db * sums.ww;
  }
  const double margin = z * std::sqrt(std::max(squares, 0.0)) / constant_loss();
  return {centre - margin, centre + margin};
}

}  // namespace clickodds
