#include "core/learning/learner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace clickodds {

void Learner::apply(const Batch& batch, const FeatureStore& features) {
  Counts& counts = state_.counts;
  counts.sampled_out += batch.sampled_out;
  counts.passed_over += batch.passed_over;
  counts.received += batch.sampled_out + batch.passed_over;
  for (std::size_t cause = 0; cause < counts.rejected.size(); ++cause) {
    counts.rejected[cause] += batch.rejected[cause];
    counts.received += batch.rejected[cause];
  }
  take_names(batch.names);
  if (!batch.examples.examples.empty()) state_.monitor.hear(batch.origin.name);

  Joiner& joiner = state_.joiner;
  if (joiner.window > 0) {
    joiner.clock = batch.clock;
    const bool expected = batch.origin.kind == Origin::Kind::partition;  // It has a past to read.
    joiner.horizon.listen(batch.origin.name, expected, joiner.clock, joiner.window);
    joiner.prefetch_for_clicks(batch.examples);
  }
  take_examples(batch, features);
  if (joiner.window > 0) {
    joiner.horizon.finish(batch.origin.ended);
    release_impressions();
  }
  if (batch.end_hold) state_.guard.accept_change();
  const bool undisputed = state_.guard.episode.began_as == Guard::Hold::none;
  if (undisputed || (batch.origin.ended && state_.guard.suspicion_is_slight()))
    learn_all(state_.set_aside);
  if (batch.sampler) state_.sampler = *batch.sampler;
  if (batch.new_sampling) state_.sampler.configure(*batch.new_sampling);
  state_.positions.advance(batch.origin);
}

void Learner::take_names(const NameList& names) {
  constexpr std::size_t most_replacement_bytes = 8 << 20;
  state_.names.append(names);
  trainer_.meet_names(std::exchange(has_applied_, true) ? names : state_.names);
  if (state_.names.replacement_bytes > most_replacement_bytes)
    state_.names = state_.names.without_replaced();
}

void Learner::take_examples(const Batch& batch, const FeatureStore& features) {
  const ExampleList& list = batch.examples;
  std::span delay_changes = batch.delay_changes;
  auto probe = batch.probes.begin();
  state_.model.weights().prefetch(ExampleList::first_upcoming(features));
  for (ExampleList::Cursor cursor; list.has(cursor);) {
    follow_delay_changes(delay_changes, cursor.example, state_.label_delay);
    const bool probed = probe != batch.probes.end() && probe->example == cursor.example;
    ExampleView view = list.next(cursor, features);
    list.prefetch_past(cursor, view.example, features);
    if (probed) [[unlikely]] {
      if (const auto z = forecaster_.logit_of_probe(view.features))
        scorekeeper_.add_probe(view.example, *probe, *z);
      if ((probe++)->sampled_out) continue;
    }
    if (view.example.labelled()) {
      state_.monitor.leaks.screen(view.features, view.example.label(), state_.model.fields,
                                  state_.names);
      view.forecast = forecaster_.look_back(view);
      forecaster_.prefetch_late_copy(list, features, cursor);
    }
    ++state_.counts.received;
    if (view.example.labelled()) {
      take_labelled(view);
      continue;
    }
    if (view.example.kind == EventKind::click) {
      ++state_.counts.click_lines;
      state_.joiner.add_click(*view.stamp);
    } else if (view.example.kind == EventKind::condition) {
      ++state_.counts.click_lines;
      state_.joiner.add_condition(*view.stamp);
    } else {
      // Two late copies differ in age, which a contest would take for skill.
      if (view.example.kind == EventKind::impression || scorekeeper_.in_contest())
        view.forecast = forecaster_.of_impression(view.features);
      state_.joiner.add_impression(view);
    }
    release_impressions();  // After each line, so that where batches end does not matter.
  }
}

void Learner::release_impressions(bool close_all) {
  Joiner& joiner = state_.joiner;
  while (auto impression = joiner.release(close_all)) {
    follow_delays();
    scorekeeper_.add_joined(*impression);
    if (!state_.role.given.empty()) impression->forecast = forecaster_.of_conditional(*impression);
    take_labelled(*impression);
  }
  for (const Attribution::Look look : {Attribution::middle, Attribution::last}) {
    if (!joiner.attribution.on()) break;
    while (auto impression = joiner.release_again(look, close_all)) {
      follow_delays();
      take_later_look(*impression, look);
    }
  }
  joiner.expire_clicks();
}

void Learner::follow_delays() {
  if (!state_.joiner.attribution.on()) return;
  const double change = state_.joiner.attribution.adopt_shares();
  if (change != 0) state_.model.shift_level(change);
}

void Learner::end_input() {
  state_.joiner.horizon.settle();
  release_impressions();
}

void Learner::close_windows() {
  release_impressions(true);
  if (state_.guard.suspicion_is_slight()) learn_all(state_.set_aside);
}

/// It is hours or days old, so it says nothing of how the feed is now, or of how
/// well the model serves. The lanes learn it, and the guard, the shares and the figures do not.
void Learner::take_later_look(ExampleView& view, Attribution::Look look) {
  if (!sample(view)) return;
  Example& example = view.example;
  const Score& score = trainer_.score(view.features);
  example.upstream_r =
      static_cast<float>(state_.joiner.attribution.rate_of(look, score.p, example.upstream_r));
  example.weight = state_.weigher.admit(example.label(), example.weight);
  if (state_.guard.episode.began_as != Guard::Hold::none) return gate_.set_aside(view);
  learn(view, score, state_.weigher.target_of(example, state_.sampler.settings.correction));
}

void Learner::take_labelled(ExampleView& view) {
  if (view.example.r == 0 && !sample(view)) return;
  Example& example = view.example;
  const std::uint32_t stands_for = scorekeeper_.share_of_figures(view);
  const Score& score = trainer_.score(
      view.features, stands_for != 0 ? Trainer::Detail::whole : Trainer::Detail::rough);
  if (const Attribution& attribution = state_.joiner.attribution;
      attribution.on() && view.was_joined())
    example.upstream_r =
        static_cast<float>(attribution.rate_of(Attribution::first, score.p, example.upstream_r));
  allow_for_age(view, score);
  if (example.label()) state_.repeats.observe_click(view.features, trainer_.has_rare_value());
  if (state_.repeats.repeating) {
    example.parts |= Example::repeat;
  } else {
    scorekeeper_.judge(view, score, stands_for);
  }

  example.weight = state_.weigher.admit(example.label(), example.weight);
  const std::uint32_t r = state_.model.thinning_of_all();
  const bool is_watched = is_one_in(r, state_.weigher.by_label[example.label() ? 1 : 0].count);
  state_.monitor.add(view, is_watched ? r : 0, state_.counts.positives, state_.names);
  const Target target = state_.weigher.target_of(example, state_.sampler.settings.correction);
  const Gate::Passage passage = gate_.pass(view, score.p, target);
  if (passage == Gate::Passage::at_once) learn(view, score, target);
  if (passage == Gate::Passage::with_set_aside) learn_all(state_.set_aside);
}

void Learner::allow_for_age(ExampleView& view, const Score& score) {
  Backfill& backfill = state_.backfill;
  Example& example = view.example;
  const bool old = backfill.is_old(view.stamp != nullptr ? view.stamp->ts : NAN, example.label());
  if (!view.was_joined()) view.stamp = nullptr;  // What is set aside does not depend on the clock.
  if (!old && !backfill.going_on()) return;
  const double ratio =
      backfill.add(old, score.p, state_.weigher.target_of(example, Correction::offset));
  example.upstream_r *= static_cast<float>(ratio);
  if (ratio != 1) example.served_p = 0;  // That bid was made at the old level.
}

/// For an event whose sampling had to wait for its label or its score. Whether it is kept.
bool Learner::sample(ExampleView& view) {
  Sampler& sampler = state_.sampler;
  const bool label = view.example.label();
  double r = sampler.r;
  if (sampler.settings.adaptive) {
    const double p = trainer_.score(view.features).p;
    r = sampler.adaptive_r(p);
    if (!label) sampler.observe_negative(p);
  }
  view.example.r = static_cast<float>(r);
  constexpr double sparse = 4;  // The next events will then mostly be dropped.
  if (r >= sparse) view.features.upcoming = nullptr;
  if (sampler.keep(label, r)) return true;
  state_.counts.sampled_out += view.example.lines();
  return false;
}

void Learner::learn_all(Pool& pool) {
  if (pool.size() == 0) return;
  for (ExampleList::Cursor at : pool.shuffled()) {
    const ExampleView view = pool.list.next(at);
    state_.counts.set_aside -= view.example.lines();
    learn(view, trainer_.score(view.features),
          state_.weigher.target_of(view.example, state_.sampler.settings.correction));
  }
  pool.clear();
}

/// How much of the time between a bid and its label has passed since the last event.
double Learner::delays_since_last(const ExampleView& view) {
  const double events = view.example.label() ? 1 : std::max(double{view.example.r}, 1.0);
  if (view.was_joined()) return events / static_cast<double>(state_.joiner.waiting.size() + 1);
  const Past& past = state_.model.past;
  if (past.delay.length == 0) return 1;
  const double passed = past.now - std::exchange(state_.model.cross_search->past_now, past.now);
  return std::max(passed, 0.0) / past.delay.length;
}

void Learner::learn(const ExampleView& view, const Score& score, const Target& target) {
  Model& model = state_.model;
  state_.counts.learned += view.example.lines();
  state_.counts.positives += target.label ? 1 : 0;
  if (view.example.has(Example::repeat)) return trainer_.learn_repeat(target);
  AsServed as_served{score.terms, target};
  if (view.forecast != nullptr) {
    std::ranges::copy(view.forecast->terms, as_served.terms.begin());
    as_served.target = target.thinned(view.forecast->r);
    as_served.r = static_cast<std::uint32_t>(view.forecast->r);
  }
  if (model.cross_search) model.cross_search->pass(delays_since_last(view));
  const bool can_judge = view.forecast != nullptr ? forecaster_.is_fair_judge(*view.forecast)
                                                  : state_.label_delay.length == 0;
  if (view.forecast != nullptr && target.label) forecaster_.count_click(*view.forecast);
  if (trainer_.learn(target, can_judge ? &as_served : nullptr)) {
    model.start_afresh();
    ++state_.counts.restarts;
  }
  value_examples_.follow(model.fields, state_.names);
}

}  // namespace clickodds
