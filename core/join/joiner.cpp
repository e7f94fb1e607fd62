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

void Joiner::add_impression(const ExampleView& impression) {
  back.add(impression);
  ++arrived;
  if (back.bytes() >= chunk_bytes) spool->push(std::exchange(back, {}));
}

void Joiner::add_click(Stamp stamp) {
  // Among timed impressions, a click without a time of its own happened where it stands.
  if (std::isnan(stamp.ts) && horizon.latest > 0) stamp.ts = horizon.latest;
  const std::uint32_t entry = finished_entry(stamp.id);
  if (entry == fingerprint(stamp.id, false)) {
    ++counts.late;
    finished_entry(stamp.id) = fingerprint(stamp.id, true);
    return;
  }
  const Click click{stamp, arrived};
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

std::optional<ExampleView> Joiner::release(double now, bool close_all) {
  if (pending() == 0) return std::nullopt;
  if (!front.has(cursor)) {
    front = spool->empty() ? std::exchange(back, {}) : spool->pop();
    cursor = {};
  }
  ExampleList::Cursor after = cursor;
  ExampleView impression = front.next(after);
  if (!close_all && elapsed(*impression.stamp, {.ts = now, .clock = clock}) <= window) {
    return std::nullopt;
  }
  cursor = after;
  const bool clicked = take_click(*impression.stamp);
  impression.example.kind = clicked ? EventKind::positive : EventKind::negative;
  ++released;
  return impression;
}

bool Joiner::take_click(const Stamp& impression) {
  const auto found = clicks.find(impression.id);
  finished_entry(impression.id) = fingerprint(impression.id, found != clicks.end());
  if (found == clicks.end()) return false;
  const Click click = found->second;
  clicks.erase(found);
  const bool in_time = elapsed(impression, click.stamp) <= window;
  const bool early = click.arrived_after <= released;
  ++(in_time ? (early ? counts.early : counts.joined) : counts.late);
  return in_time;
}

void Joiner::expire_clicks(double now) {
  // An impression may come a window after its click, and then waits a window itself.
  while (!click_order.empty() && click_order.front().arrived_after <= released &&
         elapsed(click_order.front().stamp, {.ts = now, .clock = clock}) > 2 * window) {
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
