#include "server/reports/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "server/reports/comparison.hpp"
#include "server/reports/stats.hpp"
#include "server/reports/text.hpp"

namespace clickodds {
namespace {

using TrialFigure = double SweepTrial::*;

double mean_of(const SweepRow& row, TrialFigure figure) {
  double sum = 0;
  for (const SweepTrial& trial : row.trials) sum += trial.*figure;
  return sum / static_cast<double>(row.trials.size());
}

/// The standard deviation over seeds. It is 0 at r = 1, and not known from one seed at any other.
double spread_of(const SweepRow& row, TrialFigure figure) {
  if (row.trials.size() == 1) return row.r == 1 ? 0 : NAN;
  const double mean = mean_of(row, figure);
  double squares = 0;
  for (const SweepTrial& trial : row.trials) squares += std::pow(trial.*figure - mean, 2);
  return std::sqrt(squares / static_cast<double>(row.trials.size() - 1));
}

double change_from_full(const SweepReport& report, const SweepRow& row, TrialFigure figure) {
  return 100 * (mean_of(row, figure) / mean_of(report.rows[0], figure) - 1);
}

double loss_of(const SweepReport& report, const SweepRow& row) {
  return change_from_full(report, row, &SweepTrial::normalized_entropy);
}

const SweepRow& recommended_row(const SweepReport& report) {
  return *std::find_if(report.rows.rbegin(), report.rows.rend() - 1, [&](const SweepRow& row) {
    return loss_of(report, row) <= report.max_loss;
  });
}

std::string rates_text(const SweepReport& report) {
  TextRows rows = {{"r", "kept", "NE", "sd", "loss", "calibration", "sd", "learning"}};
  for (const SweepRow& row : report.rows) {
    rows.push_back({fmt::to_string(row.r), count_text(mean_of(row, &SweepTrial::kept)),
                    fixed_text(mean_of(row, &SweepTrial::normalized_entropy), 4),
                    fixed_text(spread_of(row, &SweepTrial::normalized_entropy), 4),
                    fmt::format("{:+.2f}%", loss_of(report, row)),
                    fixed_text(mean_of(row, &SweepTrial::calibration), 3),
                    fixed_text(spread_of(row, &SweepTrial::calibration), 3),
                    fixed_text(mean_of(row, &SweepTrial::seconds), 3) + " s"});
  }
  const SweepRow& best = recommended_row(report);
  std::string text = fmt::format(
      "\n{}\n"
      "Recommended: -r {}, the largest whose normalized entropy (NE) is within {}% of r = 1.\n",
      aligned_text(rows), best.r, report.max_loss);
  constexpr double notable_percent = 5;
  const double shift = change_from_full(report, best, &SweepTrial::calibration);
  if (std::abs(shift) > notable_percent) {
    text += fmt::format("Its calibration differs from that of r = 1 by {:+.0f}%.\n", shift);
  }
  return text;
}

std::string features_text(const SweepReport& report) {
  TextRows rows = {comparison_headings("with")};
  for (const auto& [flag, value, comparison] : report.features) {
    rows.push_back(comparison_row(fmt::format("--{} {}", flag, excerpt(value)), comparison));
  }
  return '\n' + aligned_text(rows);
}

}  // namespace

std::string sweep_text(const SweepReport& report) {
  std::string text = fmt::format(
      "{} events, {} clicks, read in {:.2f} s. Quality is that of the second half, as served.\n",
      count_text(report.events), count_text(report.clicks), report.reading_seconds);
  if (report.rows.size() > 1 || report.features.empty()) text += rates_text(report);
  if (!report.features.empty()) text += features_text(report);
  return text;
}

std::string sweep_json(const SweepReport& report) {
  Json json = {{"events", report.events},
               {"clicks", report.clicks},
               {"reading_seconds", report.reading_seconds},
               {"max_loss_percent", report.max_loss},
               {"recommended_r", recommended_row(report).r}};
  for (const SweepRow& row : report.rows) {
    json["rates"].push_back(
        {{"r", row.r},
         {"seeds", row.trials.size()},
         {"kept", mean_of(row, &SweepTrial::kept)},
         {"normalized_entropy", mean_of(row, &SweepTrial::normalized_entropy)},
         {"normalized_entropy_sd", spread_of(row, &SweepTrial::normalized_entropy)},
         {"loss_percent", loss_of(report, row)},
         {"calibration", mean_of(row, &SweepTrial::calibration)},
         {"calibration_sd", spread_of(row, &SweepTrial::calibration)},
         {"learning_seconds", mean_of(row, &SweepTrial::seconds)}});
  }
  for (const auto& [flag, value, comparison] : report.features) {
    json["features"].emplace_back(Json{{flag, value}}).update(comparison_json(comparison));
  }
  return json_text(json) + '\n';
}

}  // namespace clickodds
