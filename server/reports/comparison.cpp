#include "server/reports/comparison.hpp"

#include <fmt/format.h>

#include <cmath>

#include "server/reports/text.hpp"

namespace clickodds {

Json comparison_json(const Comparison& comparison) {
  const auto [low, high] = comparison.interval();
  return {{"normalized_entropy", comparison.normalized_entropy()},
          {"baseline_normalized_entropy", comparison.baseline_normalized_entropy()},
          {"difference", comparison.difference()},
          {"difference_interval", Json::array({low, high})}};
}

std::vector<std::string> comparison_headings(std::string name) {
  return {std::move(name), "NE", "baseline", "difference", "95% interval", ""};
}

std::vector<std::string> comparison_row(std::string name, const Comparison& comparison) {
  const double difference = comparison.difference();
  if (std::isnan(difference)) return {std::move(name), "-", "-", "-", "-", ""};
  const auto [low, high] = comparison.interval();
  const char* const verdict = high < 0 ? "better" : low > 0 ? "worse" : "";
  return {std::move(name),
          fixed_text(comparison.normalized_entropy(), 4),
          fixed_text(comparison.baseline_normalized_entropy(), 4),
          fmt::format("{:+.4f}", difference),
          fmt::format("{:+.4f} to {:+.4f}", low, high),
          verdict};
}

}  // namespace clickodds
