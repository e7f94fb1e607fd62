#include "core/model/successor.hpp"

#include <algorithm>

namespace clickodds {
namespace {

/// The slots of `model` for those of the names that have a weight in `old`.
std::vector<bool> slots_named(const Model& model, const NameList& names, const Weights& old) {
  std::vector<bool> named(model.slots().size());
  for (const NameList::Entry& entry : names.entries) {
    if (old.of(hash_of(entry.key)).used()) named[model.index_of(hash_of(entry.key))] = true;
  }
  return named;
}

/// A hash's top bits are its slot, so each slot of the old table is a run of the new one. It goes
/// to those that its names lead to, or to all of them if it may be of a feature without a name.
void inherit_slots(const Model& old, Model& next, const Retirement& retirement) {
  const Weights weights = old.weights();
  const std::vector<bool> kept = slots_named(old, retirement.kept, weights);
  const std::vector<bool> retired = slots_named(old, retirement.retired, weights);
  const std::vector<bool> claimed = slots_named(next, retirement.kept, weights);
  const std::size_t run = next.slots().size() / old.slots().size();
  std::vector<std::uint32_t> heirs;
  for (std::uint32_t i = 0; i < old.slots().size(); ++i) {
    Slot slot = old.slots()[i];
    if (!slot.used() || (retired[i] && !kept[i])) continue;
    const bool has_names = kept[i] && (slot.owner.claim != 0 || retirement.all_are_named);
    heirs.clear();
    for (std::uint32_t heir = i * run; heir < (i + 1) * run; ++heir) {
      if (claimed[heir] || !has_names) heirs.push_back(heir);
    }
    // The owner will come to only one of them, so the others must be easy to take.
    if (heirs.size() > 1) slot.owner.claim = std::min<int>(slot.owner.claim, Owner::growth);
    const auto amounts = old.amounts.find(i);
    for (const std::uint32_t heir : heirs) {
      next.put_slot(heir, slot);
      if (slot.owner.has_amounts != 0) next.range_at(heir) = weights.range_at(i);
      if (amounts != old.amounts.end()) next.amounts[heir] = amounts->second;
      if (!old.interactions || !next.interactions) continue;
      next.interactions->rows()[heir / Interactions::slots_per_row] =
          old.interactions->rows()[i / Interactions::slots_per_row];
    }
  }
}

/// The field keeps its number, and would begin with no part in p if it came back.
void forget_field(FieldParameters& known, std::size_t number) {
  for (std::size_t other = 0; other < FieldParameters::max_fields; ++other)
    known.pair[number][other] = known.pair[other][number] = 0;
  std::fill_n(
      &known.hidden[FieldParameters::inputs_of_event + FieldParameters::inputs_of_field * number],
      FieldParameters::inputs_of_field, Sixteen{});
}

void inherit_interactions(const Model& old, Model& next, const Retirement& retirement) {
  FieldParameters& known = next.interactions->fields = old.interactions->fields;
  *next.interactions_rule = *old.interactions_rule;
  for (std::size_t number = 0; number < known.field_count; ++number) {
    if (!retirement.retires(known.fields[number], false)) continue;
    forget_field(known, number);
    forget_field(next.interactions_rule->squares, number);
  }
}

void inherit_chosen_crosses(const Model& old, Model& next) {
  const Weights crosses = old.weights().of_crosses();
  const Weights heirs = next.weights().of_crosses();
  for (std::size_t i = 0; i < crosses.slots.size(); ++i) {
    if (!crosses.slots[i].used()) continue;
    const auto [a, b] = old.cross_parents[i];
    for (const FieldNumber n : next.fields.chosen()) {
      const std::uint32_t hash = chosen_hash(a, b, next.fields[n].salt);
      if (hash >> crosses.shift != i || !crosses.slots[i].owner.admits(hash)) continue;
      next.cross_slots()[hash >> heirs.shift] = crosses.slots[i];
      next.cross_parents[hash >> heirs.shift] = {a, b};
    }
  }
  CrossSearch& search = *next.cross_search;
  const std::size_t cells = search.cells.size();
  search = *old.cross_search;
  search.cells.resize(cells);  // What the trials have learned is soon learned again.
  search.follow(next.fields);
}

/// Puts the mean effect of what is retired into the bias.
void inherit_fields(const Model& old, Model& next, const Retirement& retirement) {
  next.fields = old.fields;
  const auto goes = [&](const FieldEntry& entry) {
    if (entry.chosen == 0) return retirement.retires(entry.id, entry.is_cross != 0);
    // One that has been named since begins again, among the features that the encoder makes.
    return !next.cross_search || !retirement.retires(entry.id, true) ||
           std::ranges::any_of(entry.parents, [&](FieldNumber parent) {
             return retirement.retires(old.fields[parent].id, false);
           });
  };
  Lanes effect{};
  for (std::size_t n = FieldTable::first_own; n < old.fields.size(); ++n) {
    const FieldEntry& entry = old.fields[n];
    if (entry.id == no_field || !goes(entry)) continue;
    effect += old.fields.mean_effect(n);
    next.fields.remove(n);
  }
  // An amount may go by itself, from a field that stays.
  const Weights weights = old.weights();
  retirement.retired.for_each([&](const NameList::Name& name) {
    const std::uint32_t hash = hash_of(name.key);
    const Range range = weights.range_of(hash);
    const auto history = old.amounts.find(old.index_of(hash));
    if (name.is_cross || retirement.retires(field_id(name.field), false) || !range.known() ||
        history == old.amounts.end())
      return;
    const Prior& prior = old.fields.prior(old.fields.number_of(field_id(name.field), false));
    effect += (weights.of(hash).belief(prior).weight - prior.mean) *
              range.scaled(static_cast<float>(history->second.mean));
  });
  next.head.bias.shift(effect, next.prior_of_bias());
  next.fields.mark_training_only(training_only_fields(next.features(), retirement.kept));
}

}  // namespace

Model successor_of(const Model& model, FeatureSettings settings, const Retirement& retirement) {
  for (const std::string& field : retirement.fields) settings.vocabularies.erase(field);
  Model next(std::move(settings), model.optimizer());
  next.head = model.head;
  inherit_slots(model, next, retirement);
  inherit_fields(model, next, retirement);
  if (model.cross_search && next.cross_search) inherit_chosen_crosses(model, next);
  Combiner& combiner = next.head.combiner;
  if (model.interactions && next.interactions) {
    inherit_interactions(model, next, retirement);
  } else {
    combiner.share[pairs_term] = combiner.share[network_term] = 0;
    combiner.a += std::exchange(next.head.interactions_effect, {}).value[main_lane];
  }
  // Other features may deserve other shares.
  if (model.is_bayesian()) combiner.doubt_everything();
  return next;
}

}  // namespace clickodds
