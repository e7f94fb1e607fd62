#include "core/model/past.hpp"

#include <algorithm>

namespace clickodds {

WeightUpdate take_update(const Weights& weights, const FeatureSettings& settings,
                         Changes& changes) {
  WeightUpdate update;
  if (changes.kept()) {
    update.fill(weights, changes.slots());
  } else {
    update.features = settings;
    update.fill(weights, differing_slots(weights));
  }
  changes.restart(weights.slots.size());
  return update;
}

void Past::pass(double events, double time) {
  if (!delay.in_seconds) {
    now += events;
    return;
  }
  // Times that go far back are another clock, or the end of a wrong one: count on from there.
  if (!copy || time < last_time - 2 * delay.length) last_time = time;
  now += std::max(time - last_time, 0.0);
  last_time = std::max(last_time, time);
}

void Past::catch_up(const Weights& present, const FeatureSettings& settings, bool trained) {
  const double between_updates = delay.length / 2;
  const double wait = delay.length - between_updates / 2;
  if (!copy) {
    copy.emplace(settings);
    if (trained) copy->apply(take_update(present, settings, changes));
    changes.restart(present.slots.size());
    trained_from = trained ? 0 : now + between_updates + wait;
    next_update = now + between_updates;
  }
  if (now >= next_update) {
    // After a silence, the model has stood as it is since before this update was due.
    waiting.push_back({next_update + wait, take_update(present, settings, changes)});
    next_update = std::max(next_update + between_updates, now + between_updates / 2);
  }
  for (; !waiting.empty() && now >= waiting.front().due; waiting.pop_front()) {
    copy->apply(waiting.front().update);
  }
}

}  // namespace clickodds
