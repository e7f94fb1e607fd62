#include "core/model/blend.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/cloned.hpp"

namespace clickodds {
namespace {

/// The shares' part of a vector or of a row. The intercept's part comes after it.
using Shares = double __attribute__((vector_size(sizeof(LaneSums))));
static_assert(lane_count == 4, "the sums below are written out");

void load(Shares& shares, const auto& numbers) {
  std::memcpy(&shares, numbers.data(), sizeof shares);
}

/// Doubt about the shares lies in the directions that keep their sum.
constexpr std::array<LaneSums, lane_count> doubt = {{{0.75, -0.25, -0.25, -0.25},
                                                     {-0.25, 0.75, -0.25, -0.25},
                                                     {-0.25, -0.25, 0.75, -0.25},
                                                     {-0.25, -0.25, -0.25, 0.75}}};

}  // namespace

Blend Blend::undecided() {
  Blend blend;
  blend.share.fill(1.0 / lane_count);
  for (std::size_t i = 0; i < lane_count; ++i) {
    for (std::size_t j = 0; j < lane_count; ++j) blend.covariance[i][j] = 0.05 * doubt[i][j];
  }
  blend.covariance[lane_count][lane_count] = 0.003;
  return blend;
}

CLICKODDS_CLONED void Blend::learn(const LaneSums& z, double q, const Target& target) {
  constexpr double widest_dissent = 8;
  const double mean = mix(z);
  Shares x{};  // And 1 for the intercept.
  load(x, z);
  x -= mean;
  x = x > -widest_dissent ? x : -widest_dissent;
  x = x < widest_dissent ? x : widest_dissent;

  std::array<Shares, size> rows;  // NOLINT(*-init)
#pragma GCC unroll size           // So that the rows stay in registers.
  for (std::size_t i = 0; i < size; ++i) load(rows[i], covariance[i]);
  const auto dot_x = [&](const Shares& shares, double rest) {
    const Shares products = shares * x;
    return (products[0] + products[1]) + (products[2] + products[3]) + rest;
  };
  double& of_intercept = covariance[lane_count][lane_count];
  const Shares direction =
      (rows[0] * x[0] + rows[1] * x[1]) + (rows[2] * x[2] + rows[3] * x[3]) + rows[4];
  const double intercept_direction = dot_x(rows[lane_count], of_intercept);
  const double variance = dot_x(direction, intercept_direction);

  const double h = target.weight * q * (1 - q);
  const double error = target.weight * ((target.label ? 1 : 0) - q);
  // The second bound keeps one heavy event from moving the logit by more than 1.
  const double k = 1 / std::max(1 + h * variance, std::abs(error) * variance);
  const double information = std::min(h, 1.0);
  rows[lane_count] -= intercept_direction * direction * (h * k);
  of_intercept += 1e-7 * information - intercept_direction * intercept_direction * (h * k);
  for (std::size_t i = 0; i < lane_count; ++i) {
    Shares added{};
    load(added, doubt[i]);
    rows[i] += 1e-5 * information * added - direction[i] * direction * (h * k);
    covariance[i][lane_count] = rows[lane_count][i];
  }
#pragma GCC unroll size
  for (std::size_t i = 0; i < size; ++i)
    std::memcpy(covariance[i].data(), &rows[i], sizeof(Shares));

  intercept += intercept_direction * (k * error);
  Shares next{};
  load(next, share);
  next += direction * (k * error);
  next = next > 0 ? next : 0;
  next /= (next[0] + next[1]) + (next[2] + next[3]);
  std::memcpy(share.data(), &next, sizeof next);
}

}  // namespace clickodds
