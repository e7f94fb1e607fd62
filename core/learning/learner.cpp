#include "core/learning/learner.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/logistic.hpp"

namespace clickodds {
namespace {

/// One kept negative stands for this many.
double thinning(const Example& example) {
  return double{example.upstream_r} * example.r;
}

Target target_of(const Example& example, Correction correction) {
  const bool reweighted = correction == Correction::weight && !example.label();
  const double factor = correction == Correction::offset ? thinning(example) : 1;
  return {.label = example.label(),
          .weight = example.weight * (reweighted ? thinning(example) : 1),
          .offset = factor == 1 ? 0 : std::log(factor)};
}

/// The share of clicks that recent traffic would have, sampled as it now is.
double usual_q(const State& state, const Example& example) {
  Tally recent = state.quality.previous.total;
  recent += state.quality.current.total;
  return rescale(recent.clicks / recent.events, 1 / (state.sampler.r * example.upstream_r));
}

}  // namespace

void Learner::apply(const Batch& batch) {
  Counts& counts = state_.counts;
  counts.sampled_out += batch.sampled_out;
  counts.received += batch.sampled_out;
  for (std::size_t cause = 0; cause < counts.rejected.size(); ++cause) {
    counts.rejected[cause] += batch.rejected[cause];
    counts.received += batch.rejected[cause];
  }
  state_.names.append(batch.names);
  for (const auto& [field, value] : batch.slices) state_.slices.at(field).values.push_back(value);

  take_examples(batch);
  if (state_.joiner.window > 0) release_impressions(batch);
  if (batch.end_hold) state_.guard.accept_change();
  if (batch.end_hold || (batch.origin.ended && state_.guard.suspicion_is_slight())) {
    learn_set_aside();
  }
  if (batch.sampler) state_.sampler = *batch.sampler;
  if (batch.new_sampling) state_.sampler.configure(*batch.new_sampling);
  state_.positions.advance(batch.origin);
}

void Learner::take_examples(const Batch& batch) {
  const ExampleList& list = batch.examples;
  Joiner& joiner = state_.joiner;
  for (ExampleList::Cursor cursor; list.has(cursor);) {
    ExampleView view = list.next(cursor);
    ++state_.counts.received;
    if (view.example.stamped()) {
      if (view.example.kind == EventKind::click) {
        ++state_.counts.click_lines;
        joiner.add_click(view.stamp);
      } else {
        joiner.add_impression(view);
      }
      if (view.stamp.ts > joiner.horizon.latest) joiner.horizon.latest = view.stamp.ts;
      continue;
    }
    take_labelled(view);
  }
}

void Learner::release_impressions(const Batch& batch) {
  Joiner& joiner = state_.joiner;
  Horizon& horizon = joiner.horizon;
  joiner.clock = batch.clock;
  if (!batch.examples.stamps.empty() && horizon.latest > 0) {
    const double ts = batch.examples.stamps.back().ts;
    horizon.heard(batch.origin.name, std::isnan(ts) ? horizon.latest : ts, joiner.clock);
  }
  if (batch.origin.kind == Origin::Kind::partition &&
      !horizon.sources.contains(batch.origin.name)) {
    horizon.heard(batch.origin.name, horizon.latest, joiner.clock);  // Its records are yet to come.
  }
  if (batch.origin.ended) horizon.sources.erase(batch.origin.name);

  const double now = horizon.advance(joiner.clock - joiner.window);
  while (auto impression = joiner.release(now)) take_labelled(*impression);
  joiner.expire_clicks(now);
}

void Learner::close_windows() {
  while (auto impression = state_.joiner.release(0, true)) take_labelled(*impression);
  if (state_.guard.suspicion_is_slight()) learn_set_aside();
}

void Learner::take_labelled(ExampleView& view) {
  Example& example = view.example;
  const bool label = example.label();
  Sampler& sampler = state_.sampler;
  if (example.r == 0) {
    double r = sampler.r;
    if (sampler.settings.adaptive) {
      const double p = sigmoid(state_.model.logit(view.features));
      r = sampler.adaptive_r(p);
      if (!label) sampler.observe_negative(p);
    }
    example.r = static_cast<float>(r);
    if (!sampler.keep(label, r)) {
      ++state_.counts.sampled_out;
      count_work(view.features);
      return;
    }
  }

  const Score score = state_.model.score(view.features);
  const double share = label ? 1 : thinning(example);
  state_.quality.add(score.z, score.p, label, example.weight * share, share);
  for (std::size_t i = 0; i < state_.slices.size(); ++i) {
    state_.slices[i].add(example.slices[i], score.p, label, example.weight * share);
  }

  constexpr std::size_t max_set_aside_bytes = 64 << 20;
  const bool can_wait = state_.set_aside.bytes() < max_set_aside_bytes;
  const double odds = sampler.settings.correction == Correction::none ? 1 : thinning(example);
  switch (state_.guard.observe(rescale(score.p, 1 / odds), label, example.weight, can_wait)) {
    case Guard::Ruling::learn:
      if (state_.set_aside.examples.empty()) return learn(view, score);
      set_aside(view);
      return learn_set_aside();
    case Guard::Ruling::suspect:
      set_aside(view);
      if (label && state_.guard.clear_if_usual(usual_q(state_, example))) return learn_set_aside();
      break;
    case Guard::Ruling::hold:
      state_.counts.dropped_in_hold += 1 + std::exchange(state_.counts.set_aside, 0);
      state_.set_aside.clear();
      break;
  }
  count_work(view.features);
}

void Learner::learn(const ExampleView& view, const Score& score) {
  const Target target = target_of(view.example, state_.sampler.settings.correction);
  state_.model.learn(view.features, score, target);
  ++state_.counts.learned;
  state_.counts.positives += target.label ? 1 : 0;
  count_work(view.features);
}

void Learner::set_aside(const ExampleView& view) {
  state_.set_aside.add(view);
  ++state_.counts.set_aside;
}

void Learner::learn_set_aside() {
  const ExampleList& list = state_.set_aside;
  for (ExampleList::Cursor cursor; list.has(cursor);) {
    const ExampleView view = list.next(cursor);
    --state_.counts.set_aside;
    learn(view, state_.model.score(view.features));
  }
  state_.set_aside.clear();
}

void Learner::count_work(const Features& features) {
  constexpr std::size_t fixed_cost = 32;
  constexpr std::size_t work_between_pauses = 1024;
  work_ += fixed_cost + features.hashes.size();
  if (work_ < work_between_pauses) return;
  work_ = 0;
  pause_();
}

}  // namespace clickodds
