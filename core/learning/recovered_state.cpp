#include "core/learning/recovered_state.hpp"

#include <algorithm>
#include <cmath>

namespace clickodds {
namespace {

void recover_head(const Weights& weights, ModelHead& head) {
  const Mix& mix = weights.mix;
  head.bias.set_belief({mix.lane_bias, 1 / weights.bias_variance.value_or(Lanes{} + 1)},
                       bias_prior);
  Combiner& combiner = head.combiner;
  combiner.share = mix.share;
  combiner.m = mix.centre;
  combiner.a = mix.intercept - mix.centre * (1 - mix.of_lanes({1, 1, 1}));
  combiner.clicks = 10'000;  // As many as it remembers, so that m and the shares stay.
  combiner.negatives = combiner.clicks * std::exp(-mix.centre);
  head.restarts = weights.restarts;
  head.bounded = weights.bounded;
  head.pretrained = true;
}

void recover_interactions(const Interactions& from, Model& model) {
  model.interactions->fields = from.fields;
  std::ranges::copy(from.rows(), model.interactions->rows().begin());
  // From sums of 0, AdaGrad's first steps would be as long as a new model's.
  constexpr float settled = 100;
  const Sixteen all_settled{Sixteen::Eight{} + settled, Sixteen::Eight{} + settled};
  FieldParameters& squares = model.interactions_rule->squares;
  for (FieldParameters::PerField& row : squares.pair) row.fill(settled);
  squares.hidden.fill(all_settled);
  squares.output = all_settled;
}

}  // namespace

State recovered_state(const Version& version) {
  const Weights& weights = version.weights;
  State state{.model = Model(*version.features, {})};
  Model& model = state.model;
  recover_head(weights, model.head);
  model.head.version = version.head.version;
  model.fields.assign(weights.fields->contents());
  for (std::size_t i = 0; i < weights.table_size(); ++i) {
    if (!weights.slots[i].used()) continue;
    model.put_slot(i, weights.slots[i]);
    if (weights.range_at(i).known()) model.range_at(i) = weights.range_at(i);
  }
  std::ranges::copy(weights.of_crosses().slots, model.cross_slots().begin());
  for (const FieldNumber n : model.fields.chosen()) {
    const FieldEntry& cross = model.fields[n];
    model.cross_search->pairs.push_back({cross.id, cross.parents, cross.salt, n});
  }
  if (weights.interactions != nullptr) recover_interactions(*weights.interactions, model);
  // A state knows its fields by their values' names, so each gets that of an amount.
  for (const std::string& field : *version.fields)
    state.names.add({single_key(field, ""), field, "", false});
  return state;
}

}  // namespace clickodds
