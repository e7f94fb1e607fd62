#include "core/learning/intake.hpp"

#include <algorithm>
#include <utility>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"

namespace clickodds {

Intake::Intake(const State& state)
    : Intake(state, {std::make_shared<SharedEncoder>(state.model.features(), state.names.fields()),
                     std::make_shared<SharedSampler>(state.sampler),
                     std::make_shared<SharedNamer>(state.names, 0)}) {}

Intake::Intake(const State& state, Setup setup)
    : hasher_(std::move(setup.encoder)),
      sampler_(std::move(setup.sampler)),
      namer_(std::move(setup.namer)),
      twin_(setup.twin),
      number_(setup.number),
      check_(state.model.features(), state.names, state.settings().monitor),
      samples_(state.samples_at_intake()),
      in_contest_(setup.in_contest),
      joins_(state.joiner.window > 0),
      outcome_(state.role.outcome),
      stamps_labelled_(state.label_delay.in_seconds && state.label_delay.length > 0),
      monitored_(state.settings().monitor),
      clock_(state.joiner.clock),
      accepted_(state.counts.received - state.counts.total_rejected() - state.counts.passed_over) {
  begin();
}

void Intake::begin() {
  loan_ = sampler_->lend();
  has_own_draws_ = false;
  if (number_ != 0) draw_at(scramble(loan_.sampler.random.state + number_) + accepted_);
  look_ahead();
}

void Intake::draw_at(std::uint64_t place) {
  loan_.sampler.random = Random::seeded(scramble(loan_.sampler.settings.seed) + place);
  has_own_draws_ = true;
  look_ahead();
}

Verdict Intake::add(const Event& event, Source& source, Batch& batch) {
  if (!event.labelled()) {
    if (auto rejection = check_join(event)) return rejection;
  } else if (stamps_labelled_ && !event.ts && !unix_time_) {
    return reject(Cause::join, "with a label delay in time, an event in a replay needs its ts");
  }
  const bool dropped = event.kind == EventKind::negative && drops_next_negative_;
  const bool label = event.kind == EventKind::positive;
  const bool probed = in_contest_ && event.labelled() && (label || probes_negative(event.serial));
  const bool click = is_late_outcome(event.kind);
  if (auto rejection = hasher_->check(event, !click && (!dropped || probed))) return rejection;
  if (number_ == 0) check_.observe(event);
  ++accepted_;

  const double upstream_r = event.upstream_r.value_or(source.upstream_r);
  if (event.labelled() && !source.upstream_by_label[label ? 1 : 0].settled_on(upstream_r))
    compare_upstream_r(label, upstream_r, source);
  const double thinned_by = source.upstream_r_of(event);
  if (event.labelled()) source.note_upstream_r(event);
  const double r = samples_ ? loan_.sampler.r : 0;
  if (samples_) {
    loan_.sampler.pass(label);
    ++(label ? loan_.clicks : loan_.negatives);
    look_ahead();
  }
  ExampleList& list = batch.examples;
  if (in_contest_ && event.labelled()) [[unlikely]] {
    const float probe_r = label ? 1 : static_cast<float>(probe_r_);
    if (probed) batch.probes.push_back({list.examples.size(), event.serial, probe_r, dropped});
    ++labels_[label ? 1 : 0];
    if (label) choose_probe_r();
  }
  if (dropped) {
    ++batch.sampled_out;
    if (!probed) return {};
  }

  static constexpr Features no_features;
  Example& example = list.add(click ? no_features : hasher_->hash(event));
  example.weight = static_cast<float>(event.weight);
  example.upstream_r = static_cast<float>(thinned_by);
  example.r = static_cast<float>(r);
  example.kind = event.kind;
  if (dropped) return {};
  example.served_p = event.served_p > 0 ? event.served_p : 0;
  if (std::isnan(event.served_p) && !std::exchange(source.warned_of_served_p, true)) {
    notices_.push_back(
        {Warning::unusable_served_p,
         fmt::format("{} sends a served_p that is not a number between 0 and 1, so it is ignored",
                     excerpt(source.name))});
  }
  const bool declares_delay = event.labelled() && event.label_delay > 0 && event.ts;
  if (declares_delay && declared_delay_.changes_to(event.label_delay))
    batch.delay_changes.push_back({list.examples.size() - 1, event.label_delay});
  // For the Backfill, one event of a batch is enough to say what time it is for those without a ts.
  const bool dated = unix_time_ && (event.ts || (!joins_ && list.examples.size() == 1));
  if (!event.labelled() || stamps_labelled_ || declares_delay || dated) {
    list.attach(Stamp{event.labelled() ? 0 : hash_text(event.id),
                      event.ts.value_or(event.labelled() ? unix_time_.value_or(0) : NAN), clock_});
  }
  if (click) return {};
  if (!monitored_.empty()) note_monitored(list);
  const bool is_named = twin_ != nullptr && twin_->last_named_ == event.serial;
  (twin_ != nullptr ? twin_ : this)->last_named_ = event.serial;
  if (label || !is_named) namer_->add_new(encoder_, label, accepted_);
  return {};
}

/// 12 non-clicks for each click say nearly as much as all of them. It takes no more than the model
/// learns, so that a contest does not undo what sampling saves.
void Intake::choose_probe_r() {
  constexpr std::uint64_t negatives_per_click = 12;
  const std::uint64_t enough = labels_[0] / (negatives_per_click * (labels_[1] + 1));
  probe_r_ = static_cast<std::uint32_t>(
      std::min(std::max(static_cast<double>(enough), loan_.sampler.r), max_multiplier));
}

Verdict Intake::check_join(const Event& event) const {
  const bool click = is_late_outcome(event.kind);
  if (!click && (!joins_ || event.id.empty())) {
    return reject(Cause::label, "the event has no label{}, and {}",
                  event.labels.empty() && outcome_ == click_outcome ? "" : " for " + outcome_,
                  joins_ ? "no id for a click to name" : "--join-window is not set");
  }
  if (!joins_) return reject(Cause::join, "a {} line needs --join-window", outcome_);
  if (!click && !event.ts && !unix_time_) {
    return reject(Cause::join, "an impression in a replay needs its ts");
  }
  // One such time would end every window at once, and then block the queue until its own ends.
  constexpr double allowed_skew = 300;
  if (event.ts && unix_time_ && *event.ts > *unix_time_ + allowed_skew) {
    return reject(Cause::join, "ts {} is more than 5 minutes in the future", *event.ts);
  }
  return {};
}

void Intake::compare_upstream_r(bool label, double upstream_r, Source& source) {
  Source::Range& range = source.upstream_by_label[label ? 1 : 0];
  range = {std::min(range.low, upstream_r), std::max(range.high, upstream_r), range.count + 1};
  const auto& [negatives, clicks] = source.upstream_by_label;
  if (source.warned || std::min(clicks.count, negatives.count) < Source::Range::enough) return;
  if (clicks.low <= negatives.high && negatives.low <= clicks.high) return;
  source.warned = true;
  notices_.push_back({Warning::upstream_r_mismatch,
                      fmt::format("{} sends upstream_r {} on non-clicks but {} on clicks, which "
                                  "can skew p: send the same on both",
                                  excerpt(source.name), negatives.high, clicks.high)});
}

void Intake::note_monitored(ExampleList& list) {
  note_.clear();
  for (const std::string& field : monitored_) {
    const auto singles = encoder_.singles();
    const auto single =
        std::ranges::find_if(singles, [&](const Single& s) { return s.field->name == field; });
    append_to_note(note_, field, single == singles.end() ? FieldSlices::absent : single->value);
  }
  list.attach(note_);
}

void Intake::seal(Batch& batch) {
  batch.clock = clock_;
  const Sampler sampler = sampler_->seal(loan_, !has_own_draws_, batch);
  if (twin_ == nullptr) namer_->take_new(batch.names);
  if (samples_) batch.sampler = sampler;
  begin();
}

void Intake::set_time(double clock, double unix_time) {
  clock_ = clock;
  unix_time_ = unix_time;
}

std::vector<Notice> Intake::take_notices(bool ended) {
  for (Notice& notice : check_.take_notices(encoder_, ended)) notices_.push_back(std::move(notice));
  for (const std::string& field : namer_->take_continuous_fields()) {
    notices_.push_back({Warning::continuous_field,
                        fmt::format("field {} looks continuous, but each number is learned as a "
                                    "category: name it in --bucket, --numeric or --ignore",
                                    excerpt(field))});
  }
  return std::exchange(notices_, {});
}

}  // namespace clickodds
