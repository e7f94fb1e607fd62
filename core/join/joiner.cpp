#include "core/join/joiner.hpp"

#include <cmath>
#include <utility>

#include "core/base/huge_pages.hpp"
#include "core/base/prefetch.hpp"

namespace clickodds {
namespace {

std::uint32_t fingerprint(std::uint64_t id, bool clicked) {
  return (static_cast<std::uint32_t>(id >> 32) & ~1U) | 2U | (clicked ? 1U : 0U);
}

std::uint32_t undecided_fingerprint(std::uint64_t id) {
  return fingerprint(id, true) & ~2U;
}

/// Seconds from one stamp to another, by events' own time where both have it.
double elapsed(const Stamp& from, const Stamp& to) {
  return std::isnan(from.ts) || std::isnan(to.ts) ? to.clock - from.clock : to.ts - from.ts;
}

}  // namespace

std::uint32_t& Joiner::finished_entry(std::uint64_t id) {
  if (finished.empty()) [[unlikely]] {
    finished.reserve(finished_slots);
    prefer_huge_pages(finished.data(), finished_slots * sizeof finished[0]);
    finished.resize(finished_slots);
  }
  return finished[id & (finished_slots - 1)];
}

Joiner Joiner::with(Spools spools) {
  Joiner joiner;
  joiner.waiting.spool = std::move(spools.waiting);
  for (std::size_t i = 0; i < spools.maturing.size(); ++i)
    joiner.maturing[i].spool = std::move(spools.maturing[i]);
  joiner.number = spools.number;
  return joiner;
}

Spools Joiner::spools(std::uint32_t for_number) const {
  const Spools own{waiting.spool->another(),
                   {maturing[0].spool->another(), maturing[1].spool->another()}};
  return own.numbered(for_number);
}

void Joiner::copy_waiting_from(const Joiner& other) {
  clock = other.clock;
  horizon = other.horizon;
  lag = other.lag;
  clicks = other.clicks;
  click_order = other.click_order;
  finished = other.finished;
  conditions = other.conditions;
  const ImpressionQueue& queue = other.waiting;
  waiting = {.chunk_bytes = queue.chunk_bytes,
             .spool = std::move(waiting.spool),
             .front = queue.front,
             .cursor = queue.cursor,
             .back = queue.back,
             .arrived = queue.arrived,
             .released = queue.released};
  queue.spool->for_each([this](const ExampleList& chunk) { waiting.spool->push(chunk); });
}

bool Joiner::changes_looks(double next_window, const AttributionSettings& next) const {
  if (window == 0 || next_window == 0 || counts.joined + counts.early == 0) return false;
  return next.window != attribution.settings.window || (attribution.on() && next_window != window);
}

double Joiner::change_looks(double next_window, const AttributionSettings& next,
                            std::uint64_t impressions) {
  for (ImpressionQueue& queue : maturing)
    queue = {.chunk_bytes = queue.chunk_bytes, .spool = queue.spool->another()};
  undecided = 0;
  return attribution.change_windows(window, next_window, next, impressions);
}

void Joiner::add_impression(const ExampleView& impression) {
  add_impression(impression, waiting.size() > 0);
  const double now = horizon.now();
  const double ts = impression.stamp->ts;
  const double behind = horizon.is_absurd(ts) ? 0 : horizon.latest - std::max(now, ts);
  const double until = horizon.latest + longest_wait();
  // A lag of up to half as much may have come since, so it is given up by halves.
  if (now > lag.until || until < lag.until) lag = {lag.seconds > 1 ? lag.seconds / 2 : 0, until};
  if (behind > lag.seconds / 2) lag = {std::max(lag.seconds, behind), until};
}

/// An impression may come a window after its click, and then waits itself.
double Joiner::longest_wait() const {
  return window + std::max(window, attribution.settings.window);
}

void Joiner::add_impression(const ExampleView& impression, bool anything_waits) {
  const bool is_believed = horizon.see(impression.stamp->ts, true, anything_waits);
  waiting.push(impression);
  if (!is_believed) waiting.back.examples.back().parts |= Example::doubted;
  waiting.spill();
}

/// Among timed impressions, an outcome without a time of its own happened where it stands.
void Joiner::place_in_time(Stamp& outcome) {
  horizon.see(outcome.ts, false, true);
  if (std::isnan(outcome.ts) && horizon.latest > 0) outcome.ts = horizon.latest;
}

void Joiner::prefetch_for_clicks(const ExampleList& lines) {
  for (const Stamp* stamp = lines.stamps.data(); const Example& example : lines.examples) {
    if (example.kind == EventKind::click) prefetch_from_table(&finished_entry(stamp->id));
    stamp += example.has(Example::stamp) ? 1 : 0;
  }
}

void Joiner::prefetch_for_waiting() {
  constexpr std::size_t burst = 16;
  const std::size_t next = waiting.cursor.stamp;
  if (next % burst != 1) return;
  const std::span stamps = waiting.front.stamps;
  for (std::size_t i = next; i < std::min(next + burst, stamps.size()); ++i)
    prefetch_from_table(&finished_entry(stamps[i].id));
}

void Joiner::add_condition(Stamp stamp) {
  place_in_time(stamp);
  conditions.add({stamp, waiting.arrived});
}

void Joiner::add_click(Stamp stamp) {
  place_in_time(stamp);
  const std::uint32_t entry = finished_entry(stamp.id);
  if (entry == fingerprint(stamp.id, false)) {
    ++counts.late;
    finished_entry(stamp.id) = fingerprint(stamp.id, true);
    return;
  }
  const Click click{stamp, waiting.arrived};
  if (entry == fingerprint(stamp.id, true)) {
    ++counts.duplicate;
    return;
  }
  if (const auto [known, added] = clicks.try_emplace(stamp.id, click); !added) {
    ++counts.duplicate;
    if (stamp.ts < known->second.stamp.ts) known->second.stamp.ts = stamp.ts;
    // It waits its own time, or it would matter whether the first had been given up just before.
    if (std::exchange(known->second.arrived_after, waiting.arrived) == waiting.arrived) return;
  }
  click_order.push_back(click);
  if (click_order.size() > max_clicks) drop_oldest_click();
}

double Joiner::age(const Stamp& stamp) const {
  return elapsed(stamp, {.ts = horizon.now(), .clock = clock});
}

/// One whose own time is wrong goes in its turn, or it would hold up all behind it.
bool Joiner::has_ended(const Example& example, const Stamp& stamp, double length) const {
  if (age(stamp) > length) return true;
  return (example.has(Example::doubted) || clock - stamp.clock > length) &&
         horizon.disowns(stamp.ts);
}

/// Impressions leave in the order that they came, so the first with this id has left already.
bool Joiner::is_repeat(std::uint64_t id) {
  std::uint32_t& entry = finished_entry(id);
  if ((entry | 1U) == fingerprint(id, true) || entry == undecided_fingerprint(id)) return true;
  entry = undecided_fingerprint(id);
  return false;
}

bool Joiner::is_dropped(const ExampleView& impression) {
  const Stamp& stamp = *impression.stamp;
  if (impression.example.kind == EventKind::conditional) {
    const std::optional<Stamp> condition = conditions.take(stamp.id);
    if (!condition || elapsed(stamp, *condition) > window) {
      ++unconditioned;
      return true;
    }
  }
  if (!is_repeat(stamp.id)) return false;
  ++repeated;
  return true;
}

std::optional<ExampleView> Joiner::release(bool close_all) {
  maturing.front().spill();  // Here no impression is between one count and the next.
  const auto is_due = [&](const Example& example, const Stamp& stamp) {
    return close_all || has_ended(example, stamp, window);
  };
  std::optional<ExampleView> impression = waiting.pop_if(is_due);
  for (; impression; impression = waiting.pop_if(is_due)) {
    prefetch_for_waiting();
    if (!is_dropped(*impression)) break;
  }
  if (!impression) return impression;
  if (impression->example.kind == EventKind::conditional)
    impression->features.upcoming = nullptr;  // The next ones may well be dropped.
  const bool clicked = take_click(*impression->stamp, Attribution::first);
  impression->example.kind = clicked ? EventKind::positive : EventKind::negative;
  if (!attribution.on()) return impression;

  Stamp stamp = *impression->stamp;
  if (horizon.disowns(stamp.ts)) stamp.ts = horizon.now() - window;
  attribution.count_look(Attribution::first, false, clicked);
  keep_for_next_look(*impression, stamp, Attribution::first);
  return impression;
}

std::optional<ExampleView> Joiner::release_again(Attribution::Look look, bool close_all) {
  const auto is_due = [&](const Example&, const Stamp& stamp) {
    return close_all || age(stamp) > attribution.age_at(look, window);
  };
  maturing.back().spill();
  while (std::optional<ExampleView> impression = maturing[look - 1].pop_if(is_due)) {
    const bool converted_sooner = impression->example.label();
    if (converted_sooner) {
      counts.duplicate += clicks.erase(impression->stamp->id);
    } else {
      --undecided;
      if (take_click(*impression->stamp, look)) impression->example.kind = EventKind::positive;
    }
    attribution.count_look(look, converted_sooner, impression->example.label());
    if (look != Attribution::last) keep_for_next_look(*impression, *impression->stamp, look);
    if (!converted_sooner) return impression;
  }
  return std::nullopt;
}

void Joiner::keep_for_next_look(ExampleView& impression, const Stamp& stamp,
                                Attribution::Look look) {
  Example& example = impression.example;
  maturing[look].push({example, example.label() ? Features{} : impression.features, &stamp});
  if (example.label()) return;
  ++undecided;
  example.parts |= Example::provisional;
}

bool Joiner::take_click(const Stamp& impression, Attribution::Look look) {
  const auto found = clicks.find(impression.id);
  const bool has_click = found != clicks.end();
  const double delay = has_click ? elapsed(impression, found->second.stamp) : INFINITY;
  const bool in_time = delay <= attribution.age_at(look, window);
  if (!in_time && attribution.on() && look != Attribution::last) return false;  // It is still open.

  finished_entry(impression.id) = fingerprint(impression.id, has_click);
  if (!has_click) return false;
  const bool early = look == Attribution::first && found->second.arrived_after < waiting.released;
  clicks.erase(found);
  ++(in_time ? (early ? counts.early : counts.joined) : counts.late);
  if (in_time && attribution.on()) attribution.count_delay(look, delay);
  return in_time;
}

void Joiner::expire_clicks() {
  while (oldest_click_has_expired()) drop_oldest_click();
  const std::deque<Conditions::Arrival>& order = conditions.order;
  while (!order.empty() && order.front().arrived_after <= waiting.released &&
         age(order.front().stamp) > 2 * window + lag.seconds)
    conditions.drop_oldest();
}

bool Joiner::oldest_click_has_expired() const {
  return !click_order.empty() && click_order.front().arrived_after <= waiting.released &&
         age(click_order.front().stamp) > longest_wait() + lag.seconds;
}

bool Joiner::drop_oldest_click() {
  const Click& oldest = click_order.front();
  const auto found = clicks.find(oldest.stamp.id);
  const bool unmatched =
      found != clicks.end() && found->second.arrived_after == oldest.arrived_after;
  if (unmatched) {
    clicks.erase(found);
    ++counts.unmatched;
  }
  click_order.pop_front();
  return unmatched;
}

}  // namespace clickodds
