#include "core/quality/guard.hpp"

#include <cmath>
#include <numbers>
#include <utility>

#include "core/base/logistic.hpp"

namespace clickodds {
namespace {

// Far enough from 1 that a rate which doubles or halves is simply learned.
constexpr double broken_odds = 8;
constexpr double log_broken_odds = 3 * std::numbers::ln2;

// Levels of evidence in nats. Each is reached with about 7 clicks missing or too many, which moves
// p by a fraction of a percent. A sound feed passes a level L about once in exp(L) clicks.
constexpr double stall_suspected = 6;
constexpr double flood_suspected = 15;
// Evidence rises no further than this above its level, so that it tells how the feed is now.
constexpr double headroom = 4;
constexpr double quiet = 3;

// The clicks that must be missing, or too many, for a hold. A burst in real traffic is shorter.
constexpr double gap_for_a_hold = 170;
// So many clicks give a rate to 10%, and totals are right if they are within twice that or so.
constexpr double telling = 100;
constexpr double right = 1.25;
// Odds that have moved by less than this factor are a new rate. Those that have moved by more than
// the next, to next to no clicks or next to nothing else, never are.
constexpr double plausible = 5;
constexpr double dead = 25;

}  // namespace

double Guard::Span::size() const {
  return 2 * expected < events ? std::max(clicks, expected) : events - std::min(clicks, expected);
}

bool Guard::Span::within(double factor) const {
  const double seen = clicks * (events - expected);
  const double due = expected * (events - clicks);
  return seen * factor > due && seen < factor * due;
}

// The log likelihood ratio of odds that are rho times the model's:  y ln rho - ln(1 + (rho - 1) q).
Guard::Ruling Guard::observe(double q, bool label, double weight, const Doubt& doubt) {
  if (!settings.enabled) return Ruling::learn;
  constexpr double first_events = 1000;
  if (young()) {
    // A model that is still finding the rate expects nothing, but the order of events can be judged
    // by their own rate, once there are enough to have one.
    q = (so_far.clicks + 0.5) / (so_far.events + 1);
    if (episode.began_as == Hold::none) clicks_until_armed -= label ? 1 : 0;
  }
  if (hold == Hold::none) remember(label, weight);
  if (young() && so_far.events < first_events) return Ruling::learn;

  const auto add = [&](double& evidence, double rho, double log_rho, double level) {
    const double ratio =
        weight * ((label ? log_rho : 0) -
                  (rho < 1 ? log_of_complement((1 - rho) * q) : std::log(1 + (rho - 1) * q)));
    evidence = std::clamp(evidence + std::min(ratio, headroom), 0.0, level + headroom);
  };
  add(stall_evidence, 1 / broken_odds, -log_broken_odds, stall_suspected);
  if (label || flood_evidence > 0)
    add(flood_evidence, broken_odds, log_broken_odds, flood_suspected);

  const bool stalled = stall_evidence >= stall_suspected;
  const bool flooded = flood_evidence >= flood_suspected;
  if (episode.began_as == Hold::none) {
    if (!stalled && !flooded) return Ruling::learn;
    episode.began_as = flooded ? Hold::flood : Hold::stall;
  }
  const Span event{weight, label ? weight : 0, weight * q};
  episode.total = episode.total + event;
  episode.look = episode.look + event;
  episode.look_is_calm &= !stalled && !flooded;
  if ((episode.began_as == Hold::stall ? flooded : stalled) &&
      !std::exchange(episode.turning, true))
    episode.look = {};
  return follow_episode(doubt);
}

void Guard::remember(bool label, double weight) {
  so_far = so_far + Span{weight, label ? weight : 0};
  constexpr double remembered_clicks = 10'000;
  if (so_far.clicks > remembered_clicks) so_far = {so_far.events / 2, so_far.clicks / 2};
}

Guard::Ruling Guard::follow_episode(const Doubt& doubt) {
  const Span& total = episode.total;
  const double gap = std::abs(total.clicks - total.expected);
  episode.widest_gap = std::max(episode.widest_gap, gap);

  // Nothing is decided in the middle of a run of one label, or the rest of a flush would be learned
  // without its period.
  const bool stall = episode.began_as == Hold::stall;
  const bool other_test_stirs = (stall ? flood_evidence : stall_evidence) > 0;
  constexpr double stray = 3;
  const Span& look = episode.look;
  if (other_test_stirs && std::min(look.clicks, look.events - look.clicks) <= stray)
    return Ruling::wait;

  const bool too_few = total.clicks < total.expected;
  if (other_test_stirs ? too_few != stall : turned_and_came_right()) {
    usual_gap = std::max(0.9 * usual_gap, episode.widest_gap);
    return end_episode(Ruling::learn);
  }
  if (hold == Hold::none) {
    if (std::max(stall_evidence, flood_evidence) < quiet) return end_episode(Ruling::learn);
    // A feed's first flush is a flood beyond anything that it has shown so far.
    if (gap > std::max(gap_for_a_hold, 2 * usual_gap) && !total.within(plausible) &&
        (too_few || !young())) {
      hold = too_few ? Hold::stall : Hold::flood;
      ++holds;
    }
  }
  // Looks come soon at first, so that a new campaign is learned soon.
  const double look_size = std::clamp(total.size() / 2, telling / 10, telling);
  return look.size() < look_size ? Ruling::wait : end_look(doubt);
}

/// One period's count of clicks is rough. A feed that has turned twice flushes by nature, and then
/// it is the model's level that is off.
bool Guard::turned_and_came_right() {
  return std::exchange(episode.turning, false) &&
         episode.total.within(++episode.turns == 1 ? 2 * right : dead);
}

Guard::Ruling Guard::end_look(const Doubt& doubt) {
  const Span look = std::exchange(episode.look, {});
  const Span& total = episode.total;
  // With under 20 clicks' worth of information on a value that they share, the model cannot say
  // what these events should be like.
  constexpr double new_to_the_model = 1.0 / 20;
  if (episode.turns == 0 && total.within(4 * dead) && doubt() > new_to_the_model)
    return end_episode(Ruling::learn);
  if (total.size() >= telling && total.within(hold == Hold::none ? plausible : right))
    return end_episode(Ruling::learn);
  // The usual rate is no broken feed, whatever the model has come to expect.
  const Span as_usual{total.events, total.clicks, total.events * so_far.clicks / so_far.events};
  if (hold == Hold::none && !young() && total.size() >= telling && as_usual.within(2 * right))
    return end_episode(Ruling::learn);
  if (parked.events > 0 && (total + parked).within(right))
    return end_episode(Ruling::learn_with_parked);

  const bool calm = std::exchange(episode.look_is_calm, true);
  if (hold == Hold::none) return Ruling::wait;
  if (calm && look.within(right * right)) return end_episode(Ruling::park);
  // One dead look in a rate that is merely low sets the count back without ending it.
  episode.changed_clicks =
      std::max(0.0, episode.changed_clicks + (look.within(dead) ? 1 : -2) * look.size());
  if (episode.changed_clicks < settings.patience) return Ruling::wait;
  accept_change();
  return Ruling::learn;
}

Guard::Ruling Guard::end_episode(Ruling ruling) {
  if (ruling == Ruling::park) parked = parked + episode.total;
  if (ruling == Ruling::learn_with_parked) parked = {};
  if (young()) clicks_until_armed -= episode.total.clicks;
  // A flood of a feed's very first clicks is its first flush.
  constexpr double clicks_to_suspect = 10;
  if (young() && so_far.clicks - episode.total.clicks < clicks_to_suspect &&
      episode.began_as == Hold::flood)
    usual_gap = episode.widest_gap;
  hold = Hold::none;
  stall_evidence = flood_evidence = 0;
  episode = {};
  return ruling;
}

bool Guard::suspicion_is_slight() const {
  return hold == Hold::none && episode.widest_gap < 3;
}

void Guard::accept_change() {
  end_episode(Ruling::learn);
  so_far = {};
  clicks_until_armed = 200;  // Enough for the bias to find a rate that is 25 times off.
}

}  // namespace clickodds
