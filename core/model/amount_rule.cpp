#include "core/model/amount_rule.hpp"

#include <algorithm>
#include <utility>

#include "core/features/keys.hpp"
#include "core/model/slot_loop.hpp"

namespace clickodds {
namespace {

Lanes slope_of(const Slot& slot, const Prior& prior) {
  return slot.belief(prior).weight - prior.mean;
}

/// Adds to the prior mean of a field that has only this slot, and leaves the slope as it is.
void shift_constant(Slot& slot, Prior& prior, Lanes change) {
  prior.mean += without_spare(change);
  for (std::size_t k = 0; k < lane_count; ++k) slot.evidence[k] += change[k] * slot.information[k];
}

}  // namespace

AmountRule::AmountRule(Model& model) : model_(model) {
  if (!model.is_bayesian()) return;
  for (const std::string& field : model.features().numeric) {
    hashes_.push_back(hash_of(single_key(field, "")));
    fields_.push_back(field_id(field));
  }
  slopes_.resize(hashes_.size());
}

bool AmountRule::is_number(const Amount& amount) const {
  return amount.field >= FieldTable::first_own && std::ranges::count(hashes_, amount.hash) > 0;
}

void AmountRule::take(Amount& amount) {
  const std::size_t index = model_.index_of(amount.hash);
  Slot& slot = model_.slots_[index];
  if (!slot.owner.admits(amount.hash)) {
    amount.x = 0;  // It only wears the claim down.
    return;
  }
  const bool number = is_number(amount);
  Range& range = model_.range_at(index);
  AmountHistory& history = model_.amounts[index];
  if (std::exchange(slot.owner.has_amounts, 1) == 0) {
    const float first = number ? amount.given_x : 0;
    range = slot.used() ? Range{0, 1} : Range{first, first};
    history = {};
  }
  const Range before = range;
  if (!history.take(amount.given_x, range, model_.head.updates, number)) {
    ++model_.head.outliers;
    model_.head.last_outlier = amount.hash;
  }
  const auto mean = static_cast<float>(history.mean);
  if (range != before && before.known()) [[unlikely]] {
    Prior& prior = model_.fields.prior(amount.field);
    const Lanes slope = slope_of(slot, prior);
    const float factor = range.reach() / before.reach();
    if (factor < 1) slot.shift(slope * (factor - 1), prior);  // The weight for each unit stays.
    if (factor > 1 && model_.is_bayesian()) widen_reach(slot, factor, prior);
    if (number) {
      const Lanes at_mean = slope * before.scaled(before.bound(mean));
      shift_constant(slot, prior, at_mean - slope_of(slot, prior) * range.scaled(mean));
    }
  }
  amount.x = range.scaled(range.bound(amount.given_x));
  amount.mean = model_.is_bayesian() ? range.scaled(mean) : 0;
}

void AmountRule::learn(const Amount& amount, const Step& step) {
  Slot& slot = model_.slots_[model_.index_of(amount.hash)];
  Prior& prior = model_.fields.prior(amount.field);
  model_.slots_used_ += slot.used() ? 0 : 1;
  if (!is_number(amount) || !slot.owner.admits(amount.hash))
    return learn_about_mean(slot, amount.hash, prior, step, amount.x, amount.mean);

  const Lanes before = slope_of(slot, prior);
  learn_slot(slot, amount.hash, prior, step.for_amount(amount.x - amount.mean));
  // What having the number says by itself is learned as a new value's difference would be.
  FieldEntry& entry = model_.fields.entry(amount.field);
  const Lanes of_presence = entry.learn_priors(Lanes{0, 0, entry.rarity()}, step);
  shift_constant(slot, prior, (before - slope_of(slot, prior)) * amount.mean + of_presence[2]);
}

/// Calls `visit(noted slope, slot's index, prior)` for each number that has a slot.
void AmountRule::for_each_line(auto visit) {
  for (std::size_t i = 0; i < hashes_.size(); ++i) {
    const FieldNumber field = model_.fields.number_of(fields_[i], false);
    const std::size_t index = model_.index_of(hashes_[i]);
    if (field >= FieldTable::first_own &&
        model_.slots_[index].seen_by(hashes_[i]).owner.has_amounts != 0)
      visit(slopes_[i], index, model_.fields.prior(field));
  }
}

void AmountRule::note_slopes() {
  for_each_line([this](Lanes& slope, std::size_t index, const Prior& prior) {
    slope = slope_of(model_.slots_[index], prior);
  });
}

void AmountRule::keep_levels() {
  for_each_line([this](const Lanes& slope, std::size_t index, Prior& prior) {
    const auto history = model_.amounts.find(index);
    if (history == model_.amounts.end() || history->second.count == 0) return;
    const float mean = model_.range_at(index).scaled(static_cast<float>(history->second.mean));
    Slot& slot = model_.slots_[index];
    shift_constant(slot, prior, (slope - slope_of(slot, prior)) * mean);
  });
}

void AmountRule::learn_about_mean(Slot& slot, std::uint32_t hash, const Prior& prior,
                                  const Step& step, float x, float mean) {
  if (mean == 0) return learn_slot(slot, hash, prior, step.for_amount(x));
  const Lanes before = slot.belief(prior).weight;
  learn_slot(slot, hash, prior, step.for_amount(x - mean));
  model_.head.bias.shift((before - slot.belief(prior).weight) * mean, bias_prior);
}

}  // namespace clickodds
