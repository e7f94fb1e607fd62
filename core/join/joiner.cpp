#include "core/join/joiner.hpp"

#include <cmath>
#include <utility>

namespace clickodds {
namespace {

std::uint32_t fingerprint(std::uint64_t id, bool clicked) {
  return (static_cast<std::uint32_t>(id >> 32) & ~1U) | 2U | (clicked ? 1U : 0U);
}

/// Seconds from one stamp to another, by events' own time where both have it.
double elapsed(const Stamp& from, const Stamp& to) {
  return std::isnan(from.ts) || std::isnan(to.ts) ? to.clock - from.clock : to.ts - from.ts;
}

}  // namespace

std::uint32_t& Joiner::finished_entry(std::uint64_t id) {
  finished.resize(finished_size);
  return finished[id % finished_size];
}

Joiner Joiner::with(Spools spools) {
  Joiner joiner;
  joiner.waiting.spool = std::move(spools.waiting);
  joiner.maturing.spool = std::move(spools.maturing);
  return joiner;
}

void Joiner::add_impression(ExampleView impression) {
  if (!horizon.see(impression.stamp->ts, true, waiting.size() > 0))
    impression.example.parts |= Example::doubted;
  waiting.push(impression);
  waiting.spill();
}

void Joiner::add_click(Stamp stamp) {
  horizon.see(stamp.ts, false, true);
  // Among timed impressions, a click without a time of its own happened where it stands.
  if (std::isnan(stamp.ts) && horizon.latest > 0) stamp.ts = horizon.latest;
  const std::uint32_t entry = finished_entry(stamp.id);
  if (entry == fingerprint(stamp.id, false)) {
    ++counts.late;
    finished_entry(stamp.id) = fingerprint(stamp.id, true);
    return;
  }
  const Click click{stamp, waiting.arrived};
  if (entry == fingerprint(stamp.id, true)) {
    ++counts.duplicate;
  } else if (const auto [known, added] = clicks.try_emplace(stamp.id, click); !added) {
    ++counts.duplicate;
    if (stamp.ts < known->second.stamp.ts) known->second.stamp.ts = stamp.ts;
  } else {
    click_order.push_back(click);
    if (click_order.size() > max_clicks) drop_oldest_click();
  }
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

std::optional<ExampleView> Joiner::release(bool close_all) {
  maturing.spill();  // Here no impression is between one count and the next.
  std::optional<ExampleView> impression =
      waiting.pop_if([&](const Example& example, const Stamp& stamp) {
        return close_all || has_ended(example, stamp, window);
      });
  if (!impression) return std::nullopt;
  const bool clicked = take_click(*impression->stamp, true);
  Example& example = impression->example;
  example.kind = clicked ? EventKind::positive : EventKind::negative;
  if (!attribution.on()) return impression;

  Stamp stamp = *impression->stamp;
  if (horizon.disowns(stamp.ts)) stamp.ts = horizon.now() - window;
  maturing.push({example, clicked ? Features{} : impression->features, &stamp});
  ++attribution.first_looks;
  if (!clicked) {
    ++undecided;
    example.parts |= Example::provisional;
  }
  return impression;
}

std::optional<ExampleView> Joiner::release_mature(bool close_all) {
  const auto is_due = [&](const Example&, const Stamp& stamp) {
    return close_all || age(stamp) > attribution.settings.window;
  };
  while (std::optional<ExampleView> impression = maturing.pop_if(is_due)) {
    ++attribution.second_looks;
    if (impression->example.label()) {
      attribution.count_mature(true);
      counts.duplicate += clicks.erase(impression->stamp->id);
      continue;
    }
    --undecided;
    if (take_click(*impression->stamp, false)) {
      impression->example.kind = EventKind::positive;
      attribution.count_mature(false);
    }
    return impression;
  }
  return std::nullopt;
}

bool Joiner::take_click(const Stamp& impression, bool first_look) {
  const auto found = clicks.find(impression.id);
  const bool has_click = found != clicks.end();
  const double delay = has_click ? elapsed(impression, found->second.stamp) : INFINITY;
  const bool in_time = delay <= (first_look ? window : attribution.settings.window);
  if (!in_time && first_look && attribution.on()) return false;  // Its label is still open.

  finished_entry(impression.id) = fingerprint(impression.id, has_click);
  if (!has_click) return false;
  const bool early = first_look && found->second.arrived_after < waiting.released;
  clicks.erase(found);
  ++(in_time ? (early ? counts.early : counts.joined) : counts.late);
  if (in_time && attribution.on()) attribution.count_delay(delay, first_look);
  return in_time;
}

void Joiner::expire_clicks() {
  // An impression may come a window after its click, and then waits itself.
  const double longest = window + std::max(window, attribution.settings.window);
  while (!click_order.empty() && click_order.front().arrived_after <= waiting.released &&
         age(click_order.front().stamp) > longest) {
    drop_oldest_click();
  }
}

void Joiner::drop_oldest_click() {
  const Click& oldest = click_order.front();
  const auto found = clicks.find(oldest.stamp.id);
  if (found != clicks.end() && found->second.arrived_after == oldest.arrived_after) {
    clicks.erase(found);
    ++counts.unmatched;
  }
  click_order.pop_front();
}

}  // namespace clickodds
