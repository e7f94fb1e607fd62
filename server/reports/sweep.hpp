#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/quality/comparison.hpp"

namespace clickodds {

struct SweepTrial {
  double kept;
  double normalized_entropy;
  double calibration;
  double seconds;  ///< Of CPU, in the learner.
};

struct SweepRow {
  double r;
  std::vector<SweepTrial> trials;  ///< One for each seed.
};

/// Other features, at r = 1, against those that the flags give.
struct FeatureTrial {
  std::string flag;  ///< `ignore` or `cross`, which would make the change.
  std::string value;
  Comparison comparison;
};

struct SweepReport {
  std::uint64_t events;
  std::uint64_t clicks;
  double reading_seconds;
  double max_loss;             ///< In percent of the normalized entropy at r = 1.
  std::vector<SweepRow> rows;  ///< By rising r, from 1.
  std::vector<FeatureTrial> features;
};

// Each recommends the largest r whose mean loss is within `max_loss`.
std::string sweep_text(const SweepReport& report);
std::string sweep_json(const SweepReport& report);

}  // namespace clickodds
