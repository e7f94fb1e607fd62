#include "core/model/change_detector.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace clickodds {
namespace {

/// A score in units of its usual spread, which it then adds to.
double standardized(double score, double& variance) {
  constexpr double widest = 4;  // So that no one block raises the alarm.
  constexpr double remembered_blocks = 50;
  const double usual = std::max(variance, 1.0);
  const double standard = std::clamp(score / std::sqrt(usual), -widest, widest);
  variance += (standard * standard * usual - variance) / remembered_blocks;
  return standard;
}

/// One step of a CUSUM test. Whether it has passed its threshold, which sound traffic does less
/// than once in 100,000 blocks.
bool accumulate(double& evidence, double step) {
  constexpr double threshold = 8;
  evidence = std::max(0.0, evidence + step);
  return evidence > threshold;
}

constexpr double least_allowance = 0.75;  // For chance, in each step.

}  // namespace

void ChangeDetector::Block::add(const Prediction& prediction, const Target& target) {
  const auto [z, q] = prediction;
  const double weight = target.weight / target.unit;
  const double information = weight * q * (1 - q);
  const double error = weight * ((target.label ? 1 : 0) - q);
  h += information;
  hz += information * z;
  hzz += information * z * z;
  e += error;
  ez += error * z;
  ee += error * error;
}

double ChangeDetector::Block::noise() const {
  return std::max(ee / h, 1.0);
}

double ChangeDetector::Slope::close() {
  const Block sums = std::exchange(block, {});
  const double mean = sums.hz / sums.h;
  const double lever = std::max(sums.hzz - sums.hz * mean, 0.01 * sums.h);
  const double shortfall = (sums.e * mean - sums.ez) / std::sqrt(sums.noise() * lever);
  const double at_half = 0.5 * std::sqrt(lever / sums.noise() / std::max(variance, 1.0));
  return standardized(shortfall, variance) - std::clamp(at_half, least_allowance, 3.0);
}

bool ChangeDetector::observe(const Prediction& as_it_stands, const Prediction& as_served,
                             const Target& target) {
  now.block.add(as_it_stands, target);
  served.block.add(as_served, target);
  constexpr double block_information = 40;  // About as many clicks.
  return now.block.h >= block_information && close_block();
}

bool ChangeDetector::close_block() {
  const Block& block = now.block;
  mean_logit = block.hz / block.h + std::log(std::max(1 + block.e / block.h, 0.1));
  if (!accumulate(collapse, std::min(now.close(), served.close()))) return false;
  collapse = 0;
  return true;
}

}  // namespace clickodds
