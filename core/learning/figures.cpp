#include "core/learning/figures.hpp"

#include <algorithm>

namespace clickodds {
namespace {

Figures::OfJoin figures_of(const Joiner& joiner) {
  const auto& sources = joiner.horizon.sources;
  const auto slowest =
      std::ranges::min_element(sources, {}, [](const auto& source) { return source.second.ts; });
  return {.window = joiner.window,
          .pending = joiner.pending(),
          .undecided = joiner.undecided,
          .released = joiner.waiting.released,
          .repeated = joiner.repeated,
          .has_waiting_clicks = !joiner.click_order.empty() || !joiner.conditions.order.empty(),
          .slowest_source = slowest == sources.end() ? "" : slowest->first,
          .counts = joiner.counts,
          .attribution = joiner.attribution};
}

}  // namespace

Figures Figures::of(const State& state) {
  Figures figures;
  figures.take(state);
  return figures;
}

void Figures::take(const State& state) {
  const Model& from = state.model;
  model = {from.head, from.trained(), from.is_bayesian(), from.slots().size(), from.slots_used()};
  join = figures_of(state.joiner);
  sampler = state.sampler;
  upstream_r = state.upstream_r;
  counts = state.all_counts();
  role = state.role;
  contest = state.contest;
  settings = state.settings();
  optimizer = from.optimizer();
  label_delay = state.label_delay;
  quality = state.quality;
  as_served = state.as_served;
  slices = state.slices;
  record = state.monitor.record;
  pace = state.monitor.pace;
  leaks.clear();
  for (const Leaks::Suspect& suspect : state.monitor.leaks.suspects) {
    if (!suspect.field.empty()) leaks.push_back(suspect);
  }
  jumps = state.monitor.rates.jumps;
  burst = state.monitor.burst;
  guard = state.guard;
  partitions = state.positions.partitions;
  landmarks = state.positions.landmarks;
}

}  // namespace clickodds
