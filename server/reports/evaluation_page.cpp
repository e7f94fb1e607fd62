#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "server/reports/evaluation.hpp"

namespace clickodds {
namespace {

constexpr std::string_view page_head = R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>clickodds evaluation</title>
<style>
:root { color-scheme: light dark; --ink: #1b2230; --faint: #626c7d; --rule: #dde2ea;
  --good: #2563eb; --off: #c2410c; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6eaf2; --faint: #97a1b3; --rule: #2d3545;
  --good: #6ea0ff; --off: #fb923c; } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); max-width: 60rem;
  margin: 2rem auto; padding: 0 1rem; }
h1, dd { margin: 0; } h2 { margin: 2.2rem 0 0; } p, dt, th { color: var(--faint); }
dl { display: flex; flex-wrap: wrap; gap: 1rem 2.5rem; } dd { font-size: 1.6rem; }
.scroll { overflow-x: auto; } table { border-collapse: collapse; width: 100%; }
th, td { padding: .25rem .6rem; border-bottom: 1px solid var(--rule); text-align: right;
  white-space: nowrap; font-variant-numeric: tabular-nums; font-weight: normal; }
tr > :first-child { text-align: left; white-space: normal; overflow-wrap: anywhere; }
p, h2 { overflow-wrap: anywhere; }
@media (max-width: 52rem) {
  .samples tr > :is(:nth-child(2), :nth-child(4), :nth-child(8)) { display: none; } }
@media (max-width: 36rem) { th, td { padding: .25rem .3rem; font-size: 13px; }
  .samples tr > :nth-child(5), .compared tr > :is(:nth-child(2), :nth-child(3)) { display: none; }
  .compared tr > :nth-child(5) { white-space: normal; } }
svg { display: block; overflow: visible; } .plot { width: 100%; max-width: 30rem; margin: 1rem 0; }
text { fill: var(--faint); font-size: 12px; text-anchor: middle; } line { stroke: var(--rule); }
.ideal { stroke: var(--faint); stroke-dasharray: 3 3; }
.good { color: var(--good); } .off { color: var(--off); }
circle, path { fill: currentColor; } g line { stroke: currentColor; stroke-width: 2; }
</style>
)";

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool plain = c != '&' && c != '<' && c != '>' && c != '"';
    escaped += plain ? std::string{c} : fmt::format("&#{};", int{c});
  }
  return escaped;
}

/// Maps a range of ratios onto pixels. What lies outside goes to the nearer end.
struct LogAxis {
  double low, high, first_pixel, last_pixel;

  /// -1 below the range, 1 above it, and 0 within.
  [[nodiscard]] int side(double x) const { return (x > high ? 1 : 0) - (x < low ? 1 : 0); }

  double operator()(double x) const {
    const double share = std::log(std::clamp(x, low, high) / low) / std::log(high / low);
    return first_pixel + share * (last_pixel - first_pixel);
  }
};

std::string svg_line(double x1, double y1, double x2, double y2, std::string_view style = "") {
  return fmt::format(R"(<line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}" class="{}"/>)", x1,
                     y1, x2, y2, style);
}

/// A dot on the line of its interval, coloured by whether chance explains the sample. One that is
/// off the scale is an arrowhead instead, which points the way that `dx` and `dy` give.
std::string svg_estimate(const Sample& sample, double x, double y, int dx, int dy,
                         std::string_view interval) {
  const std::string mark =
      dx == 0 && dy == 0
          ? fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="4"/>)", x, y)
          : fmt::format(R"(<path d="M{:.1f} {:.1f}m{} {}l{} {}l{} {}z"/>)", x, y, 5 * dy, 5 * dx,
                        8 * dx - 5 * dy, 8 * dy - 5 * dx, -8 * dx - 5 * dy, -8 * dy - 5 * dx);
  return fmt::format(R"(<g class="{}">{}{}</g>)", miscalibration(sample) == 0 ? "good" : "off",
                     interval, mark);
}

/// Takes in every mean p, and every click rate but 0, which a log scale has no place for.
Interval range_to_plot(const std::vector<Sample>& groups) {
  Interval range{groups.front().mean_p(), groups.back().mean_p()};
  for (const Sample& group : groups) {
    const double rate = group.click_rate();
    if (rate > 0) range = {std::min(range.low, rate), std::max(range.high, rate)};
  }
  return {range.low / 2, std::min(1.0, range.high * 2)};
}

std::string reliability_plot(const std::vector<Sample>& groups) {
  const auto [low, high] = range_to_plot(groups);
  const LogAxis x{low, high, 70, 430};
  const LogAxis y{low, high, 370, 10};
  std::string svg = R"(<svg class="plot" viewBox="0 0 450 420" role="img" )"
                    R"(aria-label="Click rate against mean p">)";
  for (int exponent = static_cast<int>(std::floor(std::log10(low))); exponent <= 0; ++exponent) {
    for (const int step : {1, 2, 5}) {
      const double tick = step * std::pow(10, exponent);
      if (tick < low || tick > high || (step > 1 && high / low > 500)) continue;
      svg += svg_line(x(tick), y(low), x(tick), y(high)) +
             svg_line(x(low), y(tick), x(high), y(tick)) +
             fmt::format(R"(<text x="{0:.1f}" y="388">{2:g}%</text>)"
                         R"(<text x="46" y="{1:.1f}" dy="4">{2:g}%</text>)",
                         x(tick), y(tick), 100 * tick);
    }
  }
  svg += svg_line(x(low), y(low), x(high), y(high), "ideal");
  for (const Sample& group : groups) {
    const double at = x(group.mean_p());
    const Interval rate = group.click_rate_interval();
    svg += svg_estimate(group, at, y(group.click_rate()), 0, -y.side(group.click_rate()),
                        svg_line(at, y(rate.low), at, y(rate.high)));
  }
  return svg + R"svg(<text x="250" y="412">mean p</text>
<text transform="translate(12 190) rotate(-90)">click rate</text></svg>)svg";
}

std::string calibration_plot(const Sample& sample) {
  const LogAxis x{0.5, 2, 0, 160};
  const auto [low, high] = sample.calibration_interval();
  const double calibration = sample.tally().clicks > 0 ? sample.tally().calibration() : high;
  return R"(<svg width="160" height="20">)" + svg_line(x(1), 0, x(1), 20, "ideal") +
         svg_estimate(sample, x(calibration), 10, x.side(calibration), 0,
                      svg_line(x(low), 10, x(high), 10)) +
         "</svg>";
}

std::string html_table(std::string heading, const std::vector<NamedSample>& slices) {
  std::string html = R"(<div class="scroll"><table class="samples"><tr>)";
  for (const std::string& cell : sample_headings(std::move(heading))) {
    html += "<th>" + html_text(cell);
  }
  html += R"(<th><svg width="160" height="20"><text y="15">0.5</text><text x="80" y="15">1</text>)"
          R"(<text x="160" y="15">2</text></svg>)";
  for (const auto& [value, sample] : slices) {
    html += "\n<tr>";
    for (const std::string& cell : sample_row(value, sample)) html += "<td>" + html_text(cell);
    html += "<td>" + calibration_plot(sample);
  }
  return html + "</table></div>\n";
}

std::string comparison_section(const EvaluationReport& report) {
  std::string html = R"(<h2>Against the baseline</h2>
<p>The model's normalized entropy (NE) less the baseline's on the same events, so below 0 is
better.</p>
<div class="scroll"><table class="compared">)";
  for (std::string_view tag = "<th>"; const auto& row : comparison_rows(report)) {
    html += "\n<tr>";
    for (const std::string& cell : row) html.append(tag) += html_text(cell);
    tag = "<td>";
  }
  return html + "</table></div>\n";
}

}  // namespace

std::string evaluation_page(const EvaluationReport& report, std::string_view subject) {
  const QualitySummary& summary = report.summary;
  std::string html = fmt::format("{}<h1>Evaluation</h1><p>{}</p>\n<dl>", page_head,  //
                                 html_text(subject));
  const auto add_figure = [&](std::string_view name, std::string_view value) {
    html += fmt::format("<div><dt>{}<dd>{}</div>", name, value);
  };
  add_figure("Events", count_text(summary.tally.events));
  add_figure("Clicks", count_text(summary.tally.clicks));
  add_figure("Calibration", fixed_text(summary.calibration, 3));
  add_figure("Normalized entropy", fixed_text(summary.normalized_entropy, 4));
  add_figure("AUC", fixed_text(summary.auc, 4));
  add_figure("Log loss", fixed_text(summary.log_loss, 5));

  html += "</dl>\n";
  if (report.compared) html += comparison_section(report);
  html += R"(<h2>Reliability</h2>
<p>Events in groups by p. Calibration is expected clicks over real ones, so above 1 means
overbidding. Bars are 95% intervals, and <span class="off">orange</span> ones leave out perfect
calibration, as 1 in 20 will by chance. An arrowhead is off the scale.</p>
)";
  std::vector<NamedSample> groups;
  groups.reserve(report.reliability.size() + 1);
  for (const Sample& group : report.reliability) {
    groups.push_back({fmt::to_string(groups.size() + 1), group});
  }
  if (!groups.empty()) html += reliability_plot(report.reliability);
  groups.push_back({"all", report.total});
  html += html_table("group", groups);
  for (const auto& [field, slices] : report.breakdowns) {
    html += fmt::format("<h2>Calibration by {}</h2>\n", html_text(field));
    html += html_table(field, slices);
  }
  return html + "</html>\n";
}

}  // namespace clickodds
