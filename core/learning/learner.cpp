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

/// Whether the event is an impression whose window has ended.
bool was_joined(const ExampleView& view) {
  return view.stamp != nullptr && view.stamp->id != 0;
}

bool is_of_these_lanes(const Forecast& forecast, const ModelHead& head) {
  return forecast.restarts == static_cast<std::uint16_t>(head.restarts);
}

/// Whether a forecast may teach the shares. The errors on a new campaign come all together, and
/// then stop. Shares that learned from them would go on shrinking p towards the usual rate long
/// after the campaign is known. That is right only where many bids are blind.
bool is_fair_judge(const Forecast& forecast, const ModelHead& head) {
  constexpr float many = 0.25F;
  return is_of_these_lanes(forecast, head) && (forecast.blind == 0 || head.blind_share > many);
}

void count_blind_click(const Forecast& forecast, ModelHead& head) {
  constexpr float remembered_clicks = 4000;
  if (!is_of_these_lanes(forecast, head)) return;
  head.blind_share += ((forecast.blind != 0 ? 1.0F : 0.0F) - head.blind_share) /
                      std::min(static_cast<float>(head.clicks + 1), remembered_clicks);
}

}  // namespace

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
      take_probe(view, *probe);
      if ((probe++)->sampled_out) continue;
    }
    if (view.example.labelled()) {
      state_.monitor.leaks.screen(view.features, view.example.label(), state_.model.fields,
                                  state_.names);
      view.forecast = look_back(view);
      prefetch_late_copy(list, features, cursor);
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
      take_impression(view);
    }
    release_impressions();  // After each line, so that where batches end does not matter.
  }
}

/// It is scored by the weights of a label delay ago, whether the model learns it or not.
void Learner::take_probe(const ExampleView& view, const Probe& probe) {
  const Model& model = state_.model;
  const Past& past = model.past;
  const bool is_late = state_.label_delay.length > 0;
  if (is_late ? !past.copy || past.known() == nullptr || !past.has_met_the_feed()
              : !model.trained())
    return;
  const Weights served = is_late ? past.known()->weights() : model.weights();
  served.prefetch(view.features);
  note_judged(view.example, probe.key, served.forecast(view.features.alone(), *bid_work_).z,
              probe.r);
}

/// Neither a broken feed nor a repeated one says which of two models serves better.
void Learner::note_judged(const Example& example, std::uint64_t key, float z, float r) {
  if (state_.repeats.repeating || state_.guard.hold != Guard::Hold::none) return;
  const bool label = example.label();
  judged_.push_back({key, z, example.weight * (label ? 1 : example.upstream_r), r, label});
}

/// It is scored as it arrives, which is as it was served.
void Learner::take_impression(ExampleView& view) {
  if (state_.model.trained()) {
    forecast_ = state_.model.weights().forecast(view.features, *bid_work_);
    view.forecast = &forecast_;
  }
  state_.joiner.add_impression(view);
}

void Learner::release_impressions(bool close_all) {
  Joiner& joiner = state_.joiner;
  while (auto impression = joiner.release(close_all)) {
    follow_delays();
    if (in_contest_ && impression->forecast != nullptr) [[unlikely]] {
      Example example = impression->example;
      // To the first look it is as if the non-conversions had been sampled: see Attribution.
      if (joiner.attribution.on())
        example.upstream_r *= static_cast<float>(joiner.attribution.early_share());
      note_judged(example, impression->stamp->id, impression->forecast->z, 1);
    }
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
  example.upstream_r *= static_cast<float>(state_.joiner.attribution.rate_of(look, score.p));
  example.weight = state_.weigher.admit(example.label(), example.weight);
  if (state_.guard.episode.began_as != Guard::Hold::none) return set_aside(view);
  learn(view, score, state_.weigher.target_of(example, state_.sampler.settings.correction));
}

/// What the model said of a labelled event a label delay ago. Null if its score now says the same,
/// if the model knew nothing then, or if the event is not among those that are judged.
const Forecast* Learner::look_back(const ExampleView& view) {
  Model& model = state_.model;
  Past& past = model.past;
  if (past.delay != state_.label_delay) past = {.delay = state_.label_delay};
  if (past.delay.length == 0) {
    if (model.features().training_only.empty()) return nullptr;
    return &(forecast_ = model.weights().forecast(view.features, *bid_work_));
  }
  past.pass(view.example.label() ? 1 : view.example.upstream_r * std::max(view.example.r, 1.0F),
            view.stamp != nullptr ? view.stamp->ts : past.last_time);
  if (past.has_work()) past.catch_up(model.weights(), model.features(), model.trained());
  const WeightCopy* const then = past.known();
  if (then == nullptr) return nullptr;
  const std::uint32_t r = model.thinning();
  if (!view.example.label() && !is_one_in(r, state_.weigher.by_label[0].count)) return nullptr;
  forecast_ = then->weights().forecast(view.features.alone(), *bid_work_);
  forecast_.r = static_cast<float>(r);
  if (!past.has_met_the_feed()) forecast_.restarts = Forecast::no_judge;
  return &forecast_;
}

/// Few of the late copy's slots are in any cache, so they start to load some events before
/// `look_back` is likely to want them. `next` is the place after the event in hand.
void Learner::prefetch_late_copy(const ExampleList& list, const FeatureStore& features,
                                 const ExampleList::Cursor& next) const {
  constexpr std::size_t lead = 3;
  const std::size_t later = next.example + lead - 1;
  if (later >= list.examples.size() || !state_.model.past.copy) return;
  const auto r = static_cast<std::uint32_t>(forecast_.r);
  if (!list.examples[later].label() && !is_one_in(r, state_.weigher.by_label[0].count + lead))
    return;
  std::size_t first = next.hash;
  for (std::size_t i = next.example; i < later; ++i) first += list.examples[i].size;
  state_.model.past.copy->weights().prefetch(
      {std::span(features.hashes).subspan(first, list.examples[later].size)});
}

void Learner::take_labelled(ExampleView& view) {
  if (view.example.r == 0 && !sample(view)) return;
  Example& example = view.example;
  const std::uint32_t stands_for = share_of_figures(view);
  const Score& score = trainer_.score(
      view.features, stands_for != 0 ? Trainer::Detail::whole : Trainer::Detail::rough);
  if (const Attribution& attribution = state_.joiner.attribution;
      attribution.on() && was_joined(view))
    example.upstream_r *= static_cast<float>(attribution.rate_of(Attribution::first, score.p));
  allow_for_age(view, score);
  if (example.label()) state_.repeats.observe_click(view.features, trainer_.has_rare_value());
  if (state_.repeats.repeating) {
    example.parts |= Example::repeat;
  } else {
    judge(view, score, stands_for, was_joined(view) || state_.model.past.warmed_up());
  }

  example.weight = state_.weigher.admit(example.label(), example.weight);
  state_.monitor.add(view, was_joined(view), state_.counts.positives, state_.names);
  const Correction correction = state_.sampler.settings.correction;
  const Target target = state_.weigher.target_of(example, correction);
  const Target as_sampled = correction == Correction::weight
                                ? state_.weigher.target_of(example, Correction::offset)
                                : target;
  const Guard& guard = state_.guard;
  const bool may_be_new = guard.young() && guard.settings.enabled && guard.parked.events == 0;
  const Guard::Ruling ruling =
      state_.guard.observe(rescale(score.p, 1 / as_sampled.odds), example.label(),
                           as_sampled.weight / as_sampled.unit, doubt_);
  state_.monitor.follow(state_.guard, state_.names);
  if (may_be_new) await_first_clicks(view, ruling);
  if (ruling == Guard::Ruling::learn && state_.set_aside.size() == 0)
    return learn(view, score, target);

  if (state_.guard.young())
    view.forecast = nullptr;  // Sorted labels skewed the model that made it.
  set_aside(view);
  if (ruling == Guard::Ruling::park) state_.parked.take_all(state_.set_aside);
  if (ruling == Guard::Ruling::learn_with_parked) state_.set_aside.take_all(state_.parked);
  if (ruling != Guard::Ruling::wait) learn_all(state_.set_aside);
}

/// Non-clicks teach next to nothing before the first click. If the first clicks come in a flush,
/// the model would then learn them as if they had come alone. So it parks copies of those
/// non-clicks, to be learned again among the clicks of a flush.
void Learner::await_first_clicks(ExampleView view, Guard::Ruling ruling) {
  constexpr std::size_t most_bytes = Pool::budget_bytes / 16;
  Pool& copies = state_.parked;
  ModelHead& head = state_.model.head;
  if (ruling == Guard::Ruling::wait && copies.size() != 0) {
    state_.set_aside.take_all(copies);
    head.combiner.negatives = 0;
    if (state_.model.is_bayesian()) head.combiner.start_afresh();
  }
  if (view.example.label()) return;
  if (head.clicks > 0 || head.pretrained) return copies.clear();
  view.example.parts |= Example::provisional;
  view.forecast = nullptr;
  copies.add(view);
  if (copies.list.bytes() > most_bytes) copies.halve();
}

void Learner::allow_for_age(ExampleView& view, const Score& score) {
  Backfill& backfill = state_.backfill;
  Example& example = view.example;
  const bool old = backfill.is_old(view.stamp != nullptr ? view.stamp->ts : NAN, example.label());
  if (!was_joined(view)) view.stamp = nullptr;  // What is set aside does not depend on the clock.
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

/// How many events this one stands for in the progressive figures, which may be none. Interactions
/// cost so much that those figures make do with the non-clicks that `look_back` has chosen.
std::uint32_t Learner::share_of_figures(const ExampleView& view) const {
  const Model& model = state_.model;
  if (!model.interactions || view.example.label() || was_joined(view) || !view.note.empty() ||
      state_.label_delay.length == 0)
    return 1;
  const std::uint32_t r = model.thinning();
  return is_one_in(r, state_.weigher.by_label[0].count) ? r : 0;
}

void Learner::judge(const ExampleView& view, const Score& score, std::uint32_t stands_for,
                    bool counts_as_served) {
  const Example& example = view.example;
  const bool label = example.label();
  const double share = label ? 1 : thinning(example);
  const double weight = example.weight * share;
  if (stands_for != 0)
    state_.quality.add(score.z, score.p, label, stands_for * weight, stands_for * share);

  double z = score.z;
  double p = score.p;
  double r = 1;
  if (example.served_p != 0) {
    z = logit(p = example.served_p);
  } else if (view.forecast != nullptr) {
    p = sigmoid(z = view.forecast->z);
    r = label ? 1 : view.forecast->r;
  } else {
    counts_as_served = !was_joined(view) && state_.label_delay.length == 0;
  }
  // In a hold it is the feed that is wrong, which must not count against the model afterwards.
  const bool feed_is_sound = state_.guard.hold == Guard::Hold::none;
  if (counts_as_served || example.served_p != 0) {
    state_.as_served.add(z, p, label, r * weight, r * share);
    if (feed_is_sound) state_.monitor.record.add(p, label, r * weight, r * share);
  }
  if (feed_is_sound && !view.note.empty()) add_by_note(state_.slices, view.note, p, label, weight);
}

void Learner::set_aside(const ExampleView& view) {
  Pool& pool = state_.set_aside;
  Counts& counts = state_.counts;
  std::uint64_t offered = pool.lines + view.example.lines();
  const auto count = [&] {
    counts.sampled_out += std::exchange(offered, pool.lines) - pool.lines;
    counts.set_aside = pool.lines + state_.parked.lines;
  };
  pool.add(view);
  if (pool.list.bytes() + state_.parked.list.bytes() > Pool::budget_bytes) {
    counts.dropped_in_hold += state_.parked.lines;
    state_.parked = {};
    state_.guard.parked = {};
  }
  count();
  if (pool.list.bytes() <= Pool::budget_bytes) return;
  pool.halve();
  count();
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
  if (was_joined(view)) return events / static_cast<double>(state_.joiner.waiting.size() + 1);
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
  const bool can_judge = view.forecast != nullptr ? is_fair_judge(*view.forecast, model.head)
                                                  : state_.label_delay.length == 0;
  if (view.forecast != nullptr && target.label) count_blind_click(*view.forecast, model.head);
  if (trainer_.learn(target, can_judge ? &as_served : nullptr)) {
    model.start_afresh();
    ++state_.counts.restarts;
  }
  value_examples_.follow(model.fields, state_.names);
}

}  // namespace clickodds
