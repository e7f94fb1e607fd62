#pragma once

#include "core/learning/state.hpp"
#include "proto/formats/sections.hpp"
#include "proto/formats/sparse.hpp"
#include "proto/formats/v2.hpp"

// The stored form of core's values in version 3. Released files depend on every line, so a new
// member goes into a new section: see sections.hpp.

namespace clickodds {

template <>
inline constexpr std::optional last_stored<Correction> = Correction::none;
template <>
inline constexpr std::optional last_stored<Guard::Hold> = Guard::Hold::flood;
template <>
inline constexpr std::optional last_stored<Origin::Kind> = Origin::Kind::partition;
template <>
inline constexpr std::optional last_stored<Jump::Of> = Jump::Of::sender;

template <class T, std::size_t bytes>
inline constexpr bool raw_with_size = [] {
  static_assert(sizeof(T) == bytes && std::is_trivially_copyable_v<T>);
  return true;
}();
template <>
inline constexpr bool is_stored_raw<Example> = raw_with_size<Example, 28>;
template <>
inline constexpr bool is_stored_raw<Stamp> = raw_with_size<Stamp, 24>;
template <>
inline constexpr bool is_stored_raw<Forecast> = raw_with_size<Forecast, 32>;
template <>
inline constexpr bool is_stored_raw<Guard::Span> = raw_with_size<Guard::Span, 24>;
template <>
inline constexpr bool is_stored_raw<Tally> = raw_with_size<Tally, 24>;
template <>
inline constexpr bool is_stored_raw<NameList::Entry> = raw_with_size<NameList::Entry, 16>;
template <>
inline constexpr bool is_stored_raw<Slot> = raw_with_size<Slot, 32>;
template <>
inline constexpr bool is_stored_raw<MeanEffect> = raw_with_size<MeanEffect, 48>;
template <>
inline constexpr bool is_stored_raw<LabelCounts> = raw_with_size<LabelCounts, 16>;
template <>
inline constexpr bool is_stored_raw<SliceRate> = raw_with_size<SliceRate, 64>;
template <>
inline constexpr bool is_stored_raw<SliceWatch::Value> = raw_with_size<SliceWatch::Value, 88>;

// Features.

void transfer(auto& io, Is<Vocabulary> auto& v) {
  io(v.values, v.other);
}

void transfer(auto& io, Is<Spelling> auto& s) {
  io(s.by_value, s.exact);
}

void transfer(auto& io, Is<FeatureSettings> auto& s) {
  io(s.bits, s.bucket, s.numeric, s.ignore, s.cross_all, s.crosses, s.vocabularies, s.flatten,
     s.interactions);
  if (io.version >= 3) {
    io(s.training_only, s.spelling, s.cross_auto);
  } else if constexpr (std::same_as<decltype(io), Reader&>) {
    s.spelling = {.by_value = false};
  }
}

void transfer(auto& io, Is<NameList> auto& names) {
  io(names.entries, names.text);
  io.require(names.consistent(), "names that do not fit their text");
  if constexpr (std::same_as<decltype(io), Reader&>) names.count_replacements();
}

void transfer_arrays(auto& io, Is<ExampleList> auto& list) {
  io(list.examples, list.features.hashes, list.features.values, list.features.fields, list.stamps,
     list.forecasts, list.notes);
}

inline void transfer(Writer& out, const ExampleList& list) {
  transfer_arrays(out, list);
}

inline void transfer(Reader& in, ExampleList& list) {
  if (in.version == 2) {
    list = v2::read_examples(in);
  } else {
    transfer_arrays(in, list);
  }
  in.require(list.consistent(), "events that do not fit their features");
}

// Sampling.

void transfer(auto& io, Is<SamplingSettings> auto& s) {
  io(s.r, s.auto_r, s.negatives_per_click, s.adaptive, s.correction, s.seed);
}

void transfer(auto& io, Is<Sampler> auto& s) {
  io(s.settings, s.random.state, s.r, s.clicks, s.negatives, s.until_review, s.appeal_sum,
     s.appeal_count);
}

// Quality.

void transfer(auto& io, Is<FieldSlices::Slice> auto& s) {
  io(s.tally, s.variance, s.traffic);
}

void transfer(auto& io, Is<FieldSlices> auto& s) {
  io(s.field, s.slices, s.events);
}

void transfer(auto& io, Is<Quality> auto& q) {
  io(q.total, q.loss, Sparse{std::span(q.bins)});
}

void transfer(auto& io, Is<QualityHistory> auto& h) {
  io(h.closed, h.previous, h.current, h.period_clicks, h.period_expected);
}

void transfer(auto& io, Is<TrackRecord::Stretch> auto& s) {
  io(s.tally, s.loss, s.variance, s.click_rows, s.expected_rows, s.negative_rows);
}

void transfer(auto& io, Is<TrackRecord> auto& r) {
  io(r.stretches);
  io.require(!r.stretches.empty(), "a track record without an open stretch");
}

void transfer(auto& io, Is<ClickPace> auto& p) {
  io(p.usual.negatives, p.usual.clicks, p.since.negatives, p.since.clicks, p.negative_rows, p.odds,
     p.missing, p.stalled, p.gap, p.surplus, p.longest_gap, p.widest_surplus);
}

void transfer(auto& io, Is<Leaks::Suspect> auto& s) {
  io(s.id, s.clicks_have_it, s.left_out, s.evidence, s.idle_clicks, s.clicks, s.field, s.absent,
     s.effect);
  io.require(s.evidence >= 0 && s.evidence < 1000 && s.absent.sound() &&
                 is_finite(s.effect.value) && is_finite(s.effect.slope),
             "impossible evidence of a leak");
}

void transfer(auto& io, Is<Leaks> auto& l) {
  io(l.suspects, l.of_a_negative, l.negatives, l.after_negative);
}

void transfer(auto& io, Is<Period::Value> auto& v) {
  io(v.hash, v.counts);
}

void transfer(auto& io, Is<Period> auto& p) {
  io(p.after_clicks, p.all, p.busiest);
}

void transfer(auto& io, Is<SliceWatch::Sender> auto& s) {
  io(s.name, s.counts, s.all, s.rate);
}

void transfer(auto& io, Is<SliceWatch> auto& w) {
  if constexpr (std::same_as<decltype(io), Reader&>) w.make_room();
  io(Sparse{std::span(w.hashes)}, Sparse{std::span(w.values)}, w.senders);
}

void transfer(auto& io, Is<Jump> auto& j) {
  io(j.of, j.hash, j.field, j.name, j.after_clicks, j.clicks, j.expected, j.serial, j.over);
}

void transfer(auto& io, Is<Monitor::Rates> auto& r) {
  io(r.period, r.negatives, r.one_in, r.due, r.after_click, r.slices, r.jumps.list, r.jumps.count);
  io(r.step.periods, r.step.odds_before, r.step.odds_after, r.step.lasted, r.step.mended_for);
  io.require(r.one_in > 0, "an impossible sample of non-clicks");
}

void transfer(auto& io, Is<Guard> auto& g) {
  io(g.settings.enabled, g.settings.patience, g.hold, g.holds, g.clicks_until_armed,
     g.stall_evidence, g.flood_evidence, g.usual_gap, g.parked, g.so_far);
  auto& e = g.episode;
  io(e.began_as, e.total, e.widest_gap, e.turning, e.turns, e.look, e.look_is_calm,
     e.changed_clicks);
}

void transfer(auto& io, Is<Pool> auto& p) {
  io(p.list, p.lines, p.thinning, p.random.state);
}

inline void transfer(Writer& out, const Repeats& r) {
  out(r.last_click, r.repeating, Sparse{std::span(r.pairs)});
}

inline void transfer(Reader& in, Repeats& r) {
  r.pairs.resize(Repeats::size);
  in(r.last_click, r.repeating, Sparse{std::span(r.pairs)});
}

void transfer(auto& io, Is<Backfill> auto& b) {
  io(b.newest, b.patience, b.live.seen, b.live.due, b.old.seen, b.old.due);
}

void transfer(auto& io, Is<Weigher> auto& w) {
  for (auto& usual : w.by_label) io(usual.mean, usual.heaviest, usual.count);
  io(w.cut);
}

void transfer(auto& io, Is<LabelDelay> auto& d) {
  io(d.length, d.in_seconds);
}

void transfer(auto& io, Is<Counts> auto& c) {
  io(c.received, c.learned, c.positives, c.sampled_out, c.click_lines, c.set_aside,
     c.dropped_in_hold, Counted{c.rejected});
}

void transfer(auto& io, Is<ModelRole> auto& r) {
  io(r.name, r.outcome, r.given, r.from, r.before_promotion);
}

void transfer(auto& io, Is<Outcomes> auto& o) {
  io(o.of_label, o.known);
}

void transfer(auto& io, Is<Contest::Block> auto& b) {
  io(b.difference, b.events, b.clicks, b.click_rows);
}

void transfer(auto& io, Is<Contest> auto& c) {
  io(c.open, c.closed, c.blocks, c.squares);
}

// Streams and joining.

void transfer(auto& io, Is<Positions::Producer> auto& p) {
  io(p.lines, p.last_heard);
}

void transfer(auto& io, Is<Positions> auto& p) {
  io(p.producers, p.partitions, p.updates);
}

void transfer(auto& io, Is<Receipt::Error> auto& e) {
  io(e.line, e.message);
}

void transfer(auto& io, Is<KeyedRequest> auto& r) {
  io(r.key, r.body, r.lines, r.receipt.accepted, r.receipt.rejected, r.receipt.errors);
}

void transfer(auto& io, Is<KeyedRequests> auto& r) {
  io(r.by_key, r.order, r.bytes);
}

void transfer(auto& io, Is<Landmark> auto& l) {
  io(l.offset, l.time, l.hash, l.missing);
}

void transfer(auto& io, Is<Horizon::Progress> auto& p) {
  io(p.ts, p.heard, p.offset, p.last);
}

void transfer(auto& io, Is<Horizon> auto& h) {
  io(h.sources, h.latest, h.lines, h.steps, h.leap.lines, h.leap.ts, h.leap.clock, h.leap.source);
}

void transfer(auto& io, Is<Attribution> auto& a) {
  io(a.settings.window, a.settings.early_share, a.late_conversions);
  for (auto& group : a.groups) {
    io(group.share, group.own, group.sooner, group.looks, Counted{group.delays});
    io.require(group.share > 0 && group.share < 1, "an impossible share of conversions");
  }
}

void transfer(auto& io, Is<ClickCounts> auto& c) {
  io(c.joined, c.early, c.duplicate, c.late, c.unmatched);
}

void transfer(auto& io, Is<Joiner::Click> auto& c) {
  io(c.stamp, c.arrived_after);
}

void transfer(auto& io, Is<Conditions::Arrival> auto& a) {
  io(a.stamp, a.arrived_after);
}

inline void transfer(Writer& out, const Conditions& c) {
  out(c.order, std::map(c.by_id.begin(), c.by_id.end()));  // Sorted: equal states, equal files.
}

inline void transfer(Reader& in, Conditions& c) {
  in(c.order, c.by_id);
}

// A batch.

void transfer(auto& io, Is<Probe> auto& p) {
  io(p.example, p.key, p.r, p.sampled_out);
  io.require(p.r >= 1 && p.r <= max_multiplier, "an impossible sample of events to compare by");
}

void transfer(auto& io, Is<DelayChange> auto& c) {
  io(c.example, c.seconds);
  io.require(c.seconds > 0 && c.seconds <= max_multiplier, "an impossible label delay");
}

/// It leaves out the examples of one that `shares_features`: see journal_file.cpp.
void list_sections(auto& section, Is<Batch> auto& b, bool shares_features = false) {
  using enum Need;
  section("origin", required, b.origin.kind, b.origin.name, b.origin.position, b.origin.ended,
          b.clock);
  section.when(b.origin.landmark.has_value(), "landmark", optional, b.origin.landmark);
  section.when(b.origin.request.has_value(), "request", optional, b.origin.request);
  section.when(!shares_features, "events", required, b.examples, b.sampled_out,
               Counted{b.rejected});
  section.when(b.passed_over > 0, "passed over", required, b.passed_over);
  section.when(!b.probes.empty(), "probes", required, b.probes);
  section.when(!b.names.entries.empty(), "names", optional, b.names);
  section.when(!b.delay_changes.empty(), "label delays", optional, b.delay_changes);
  section.when(b.sampler.has_value(), "sampler", required, b.sampler);
  section.when(b.new_sampling || b.end_hold, "orders", required, b.new_sampling, b.end_hold);
}

}  // namespace clickodds
