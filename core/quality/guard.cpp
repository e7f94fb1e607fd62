#include "core/quality/guard.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace clickodds {
namespace {

constexpr double broken_odds = 8;
constexpr double log_broken_odds = 3 * std::numbers::ln2;

// Levels of evidence in nats. A stall adds 7/8 for each missing click, and a sound feed passes a
// level L about once in exp(L) clicks. Real traffic has bursts of clicks, which a model
// that is frozen too soon cannot follow: hence the later suspicion of a flood, and the last level.
constexpr double stall_suspected = 6;
constexpr double slight = 8;
constexpr double flood_suspected = 15;
constexpr double likely = 25;
constexpr double certain = 150;

}  // namespace

double Guard::Span::odds_ratio() const {
  constexpr double tiny = 1e-9;
  return clicks / std::max(events - clicks, tiny) * (events - expected) / std::max(expected, tiny);
}

Guard::Ruling Guard::observe(double q, bool label, double weight, bool can_wait) {
  if (!settings.enabled) return Ruling::learn;
  if (label && hold == Hold::none) click_weight += (weight - click_weight) / 64;
  if (clicks_until_armed > 0) {
    clicks_until_armed -= label ? 1 : 0;
    return Ruling::learn;
  }
  weight /= click_weight;
  span = {span.events + weight, span.clicks + (label ? weight : 0), span.expected + weight * q};
  return hold == Hold::none ? watch(q, label, weight, can_wait) : wait_for_recovery();
}

// The log likelihood ratio of odds that are rho times the model's:  y ln rho - ln(1 + (rho - 1) q).
Guard::Ruling Guard::watch(double q, bool label, double weight, bool can_wait) {
  const auto add = [&](double& evidence, double rho, double log_rho) {
    constexpr double heaviest_event = 4;
    const double ratio = weight * ((label ? log_rho : 0) - std::log(1 + (rho - 1) * q));
    evidence = std::max(0.0, evidence + std::clamp(ratio, -heaviest_event, heaviest_event));
  };
  add(stall_evidence, 1 / broken_odds, -log_broken_odds);
  if (label || flood_evidence > 0) add(flood_evidence, broken_odds, log_broken_odds);

  if (stall_evidence < stall_suspected && flood_evidence < flood_suspected) {
    span = {};
    return Ruling::learn;
  }
  if (std::max(stall_evidence, flood_evidence) >= (can_wait ? certain : likely)) {
    hold = stall_evidence > flood_evidence ? Hold::stall : Hold::flood;
    ++holds;
    span = {};
    changed_clicks = 0;
    return Ruling::hold;
  }
  // A feed that is broken shows it sooner than this: the rate has only moved.
  constexpr double longest_suspicion = 300;
  if (span.size() >= longest_suspicion) start_watching();
  return can_wait && span.size() > 0 ? Ruling::suspect : Ruling::learn;
}

Guard::Ruling Guard::wait_for_recovery() {
  constexpr double clicks_per_look = 100;
  constexpr double sound = 2.5;
  constexpr double dead = 25;
  if (span.size() < clicks_per_look) return Ruling::hold;

  const double ratio = span.odds_ratio();
  if (ratio > 1 / sound && ratio < sound) {
    start_watching();
    return Ruling::learn;
  }
  // Next to no clicks, or next to nothing else, is never the new normal. One such look in a rate
  // that is merely low sets the count back without ending it.
  const bool plausible = ratio > 1 / dead && ratio < dead;
  changed_clicks = std::max(0.0, changed_clicks + (plausible ? span.size() : -2 * span.size()));
  span = {};
  if (changed_clicks < settings.patience) return Ruling::hold;
  accept_change();
  return Ruling::learn;
}

bool Guard::clear_if_usual(double usual_q) {
  const bool usual = stall_evidence > flood_evidence && 3 * span.clicks > usual_q * span.events;
  if (usual) start_watching();
  return usual;
}

bool Guard::suspicion_is_slight() const {
  return std::max(stall_evidence, flood_evidence) < slight;
}

void Guard::accept_change() {
  start_watching();
  clicks_until_armed = 200;
}

void Guard::start_watching() {
  hold = Hold::none;
  stall_evidence = flood_evidence = 0;
  span = {};
}

}  // namespace clickodds
