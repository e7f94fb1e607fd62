#pragma once

#include "proto/formats/layout.hpp"

// The stored form of a model and of the updates for its copies, in version 3.

namespace clickodds {

template <>
inline constexpr std::optional last_stored<Optimizer> = Optimizer::ftrl;

template <>
inline constexpr bool is_stored_raw<Lanes> = raw_with_size<Lanes, 16>;
template <>
inline constexpr bool is_stored_raw<Range> = raw_with_size<Range, 8>;
template <>
inline constexpr bool is_stored_raw<AmountHistory> = raw_with_size<AmountHistory, 32>;
template <>
inline constexpr bool is_stored_raw<Embedding> = raw_with_size<Embedding, 64>;
template <>
inline constexpr bool is_stored_raw<FieldParameters> = raw_with_size<FieldParameters, 29'248>;
template <>
inline constexpr bool is_stored_raw<ChangeDetector> = raw_with_size<ChangeDetector, 128>;
template <>
inline constexpr bool is_stored_raw<Prior> = raw_with_size<Prior, 32>;
template <>
inline constexpr bool is_stored_raw<FieldEntry> = raw_with_size<FieldEntry, 224>;
template <>
inline constexpr bool is_stored_raw<CrossSearch::Pair> = raw_with_size<CrossSearch::Pair, 32>;
template <>
inline constexpr bool is_stored_raw<CrossSearch::Cell> = raw_with_size<CrossSearch::Cell, 16>;

void transfer(auto& io, Is<CrossSearch> auto& s) {
  io(s.pairs, Sparse{std::span(s.cells)}, s.level.now, s.level.as_served, s.tried, s.period,
     s.into_period, s.past_now, s.since_review);
}

void transfer(auto& io, Is<OptimizerSettings> auto& s) {
  io(s.kind, s.learning_rate, s.l1, s.l2);
}

void transfer(auto& io, Is<ModelHead> auto& h) {
  io(h.version, h.updates, h.clicks, h.restarts, h.pretrained, h.bounded, h.outliers,
     h.last_outlier, h.bias, h.common_trace, h.interactions_effect);
  auto& c = h.combiner;
  io(Counted{c.share}, c.a, c.m, c.clicks, c.negatives, Counted{c.covariance});
}

void transfer(auto& io, Is<FieldTable::Contents> auto& t) {
  io(t.entries, t.priors, t.shape, t.shared_are_set, t.samples, t.mean_weight, t.since_review);
}

void transfer(auto& io, Is<Mix> auto& m) {
  io(Counted{m.share}, m.intercept, m.lane_bias, m.centre);
}

void transfer(auto& io, Is<InteractionsUpdate> auto& u) {
  io(u.fields, u.indexes, u.rows);
}

/// The update's part in a model file. On a topic it has sections of its own.
void transfer(auto& io, Is<WeightUpdate> auto& u) {
  io(u.features, u.mix, u.restarts, u.bounded, u.field_table, u.indexes, u.slots, u.ranges,
     u.interactions);
}

void transfer(auto& io, Is<Past::Waiting> auto& w) {
  io(w.due, w.update);
}

/// Each writes or reads one section of a model.
void transfer(Writer& out, const Model& model);
void transfer(Reader& in, Model& model);

template <class M>
struct InteractionsOf {
  M& model;
};
void transfer(Writer& out, InteractionsOf<const Model> part);
void transfer(Reader& in, InteractionsOf<Model> part);

template <class M>
struct CrossesOf {
  M& model;
};
void transfer(Writer& out, CrossesOf<const Model> part);
void transfer(Reader& in, CrossesOf<Model> part);

template <class M>
struct PastOf {
  M& model;
  Past Model::* which;
};
void transfer(Writer& out, PastOf<const Model> part);
void transfer(Reader& in, PastOf<Model> part);

template <Is<Model> M>
void list_sections(auto& section, M& model) {
  using enum Need;
  section("model", required, model);
  section.when(model.interactions != nullptr, "interactions", required, InteractionsOf<M>{model});
  section.when(model.cross_search != nullptr, "crosses", required, CrossesOf<M>{model});
  section("detector", optional, model.head.detector);
  section.when(model.past.copy.has_value(), "past", optional, PastOf<M>{model, &Model::past});
  section.when(model.at_arrival.copy.has_value(), "at arrival", optional,
               PastOf<M>{model, &Model::at_arrival});
}

}  // namespace clickodds
