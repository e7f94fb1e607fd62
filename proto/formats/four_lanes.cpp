#include "proto/formats/four_lanes.hpp"

#include <algorithm>
#include <cmath>

namespace clickodds::four_lanes {
namespace {

/// Of the old lanes that are most like the main, the quick and the weak one. 0 if it is not known.
Lanes precision_of(const Four& variance) {
  const Lanes chosen = {variance[1], variance[3], variance[0], 1};
  return chosen > 1e-8F ? 1 / chosen : 0;
}

clickodds::Slot for_gradients(double weight, const Four& state) {
  return {.evidence = {static_cast<float>(weight)},
          .trace = state[1],
          .information = {0, state[0]},
          .owner = {.used = 1}};
}

std::uint8_t lowest_byte(float x) {
  return static_cast<std::uint8_t>(std::bit_cast<std::uint32_t>(x));
}

/// Calls `put(index, slot, range)` by rising index.
void fold_slots(const Table& table, const Prior& prior, bool is_bayesian, bool with_interactions,
                auto put) {
  std::vector<std::uint32_t> indexes;
  for (const auto& [index, slot] : table.slots) {
    // Without owners, a feature shared its neighbours' vector whether or not it had a weight.
    const std::uint32_t run =
        with_interactions && !table.has_owners ? Interactions::slots_per_row : 1;
    for (std::uint32_t i = 0; i < run; ++i) indexes.push_back(index / run * run + i);
  }
  std::ranges::sort(indexes);
  indexes.erase(std::ranges::unique(indexes).begin(), indexes.end());
  for (const std::uint32_t index : indexes) {
    const Slot old = table.slots.contains(index) ? table.slots.at(index) : Slot{};
    const Range range = table.ranges.contains(index) ? table.ranges.at(index) : Range{};
    const double weight = table.mix.of_lanes(old.w) * range.scale();
    clickodds::Slot slot = is_bayesian ? slot_with(weight, precision_of(old.state), prior)
                                       : for_gradients(weight, old.state);
    slot.owner.has_amounts = range.known() ? 1 : 0;
    if (table.has_owners) {
      slot.owner.tag = lowest_byte(old.w[3]);
      slot.owner.claim = std::max<std::uint8_t>(lowest_byte(old.state[3]), 1);
    }
    if (!slot.sound() || !range.sound()) throw Damage("it has a weight that is not finite");
    put(index, slot, range);
  }
}

/// The lanes' shares add up to 1.
Combiner combiner_of(const Mix& mix, Combiner combiner) {
  combiner.start_afresh();
  combiner.share[pairs_term] = mix.share[4];
  combiner.share[network_term] = mix.share[5];
  combiner.m = mix.centre;
  return combiner;
}

}  // namespace

double Mix::of_lanes(const Four& w) const {
  double sum = 0;
  for (std::size_t k = 0; k < w.size(); ++k) sum += share[k] * w[k];
  return sum;
}

void fold(const Table& table, std::size_t fields, Model& model) {
  const bool is_trained = table.bias_state[0] != 0;
  const double bias = table.mix.intercept + table.mix.of_lanes(table.mix.lane_bias);
  if (!is_trained && table.slots.empty()) return;
  if (model.is_bayesian()) {
    model.fields.set_shared_priors(first_prior(fields));
    model.head.combiner = combiner_of(table.mix, model.head.combiner);
    model.head.bias = slot_with(bias, precision_of(table.bias_state), bias_prior);
  } else {
    model.head.bias = for_gradients(bias, table.bias_state);
  }
  fold_slots(table, model.fields.prior(FieldTable::shared_by_singles), model.is_bayesian(),
             model.features().interactions,
             [&](std::uint32_t index, const clickodds::Slot& slot, Range range) {
               model.put_slot(index, slot);
               if (range.known()) model.range_at(index) = range;
             });
}

void fold(const Table& table, const FeatureSettings& settings, WeightUpdate& update) {
  constexpr std::size_t usual_fields = 8;  // It only sets the `logit_sd` of values that are rare.
  const Prior prior = first_prior(usual_fields);
  update.field_table.priors = {prior, prior};
  const double bias = table.mix.intercept + table.mix.of_lanes(table.mix.lane_bias);
  update.mix = combiner_of(table.mix, {}).mix(Lanes{} + static_cast<float>(bias));
  if (table.has_variances)
    update.bias_variance =
        1 / slot_with(0, precision_of(table.bias_state), bias_prior).belief(bias_prior).precision;
  fold_slots(table, prior, true, settings.interactions,
             [&](std::uint32_t index, const clickodds::Slot& slot, Range range) {
               update.indexes.push_back(index);
               update.slots.push_back(slot);
               if (range.known()) update.ranges.push_back(range);
             });
}

void Update::apply_to(Table& table, std::uint32_t bits) const {
  const std::size_t count = indexes.size();
  if (weights.size() != count || (!ranges.empty() && ranges.size() != count) ||
      (variances && variances->second.size() != count) ||
      std::ranges::any_of(indexes, [&](std::uint32_t index) { return index >> bits != 0; }))
    throw Damage("it has weights that do not fit the model");
  table.mix = mix;
  table.has_owners = has_owners;
  table.has_variances = variances.has_value();
  if (variances) table.bias_state = variances->first;
  for (std::size_t i = 0; i < count; ++i) {
    table.slots[indexes[i]] = {weights[i], variances ? variances->second[i] : Four{}};
    table.ranges.erase(indexes[i]);
    if (!ranges.empty() && ranges[i].known()) table.ranges[indexes[i]] = ranges[i];
  }
}

}  // namespace clickodds::four_lanes
