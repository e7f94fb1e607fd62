#include "core/model/successor.hpp"

#include <algorithm>

#include "core/base/hash.hpp"
#include "core/model/bayes_rule.hpp"

namespace clickodds {
namespace {

/// The slots of `model` for those of the names that have a weight in `old`.
std::vector<bool> slots_named(const Model& model, const NameList& names, const Weights& old) {
  std::vector<bool> named(model.slots().size());
  for (const NameList::Entry& entry : names.entries) {
    if (old.has(hash_of(entry.key))) named[model.index_of(hash_of(entry.key))] = true;
  }
  return named;
}

/// What was learned in a slot is the work of all who shared it, so each knows less than that.
Slot shared_out(const Slot& slot, std::size_t heirs, const Prior& prior) {
  constexpr std::size_t most_sharers = 4;  // Where heirs are not known, most of them are nobody.
  const Lanes wider = slot.state * static_cast<float>(std::min(heirs, most_sharers));
  const Lanes widest = slot.state > prior.variance ? slot.state : prior.variance;
  return {slot.w, wider < widest ? wider : widest};
}

/// A hash's top bits are its slot, so each slot of the old table is a run of the new one. It goes
/// to those that its names lead to, or to all of them if it may be of a feature without a name.
void inherit_slots(const Model& old, Model& next, const Retirement& retirement,
                   const Prior& prior) {
  const Weights weights = old.weights();
  const std::vector<bool> kept = slots_named(old, retirement.kept, weights);
  const std::vector<bool> retired = slots_named(old, retirement.retired, weights);
  const std::vector<bool> claimed = slots_named(next, retirement.kept, weights);
  const std::size_t run = next.slots().size() / old.slots().size();
  std::vector<std::uint32_t> heirs;
  for (std::uint32_t i = 0; i < old.slots().size(); ++i) {
    Slot slot = old.slots()[i];
    if (!slot.used() || (retired[i] && !kept[i])) continue;
    const bool has_names = kept[i] && (weights.owners.on || retirement.all_are_named);
    heirs.clear();
    for (std::uint32_t heir = i * run; heir < (i + 1) * run; ++heir) {
      if (claimed[heir] || !has_names) heirs.push_back(heir);
    }
    if (old.optimizer().kind == Optimizer::automatic && !weights.owners.on)
      slot = shared_out(slot, heirs.size(), prior);
    if (heirs.size() > 1) slot = weights.owners.weakly_held(slot);
    const auto amounts = old.amounts.find(i);
    for (const std::uint32_t heir : heirs) {
      next.put_slot(heir, slot);
      if (weights.range_at(i).known()) next.put_range(heir, weights.range_at(i));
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

void inherit_interactions(const Model& old, Model& next, const NameSet& retired_fields) {
  FieldParameters& known = next.interactions->fields = old.interactions->fields;
  *next.interactions_rule = *old.interactions_rule;
  for (const std::string& field : retired_fields) {
    const std::size_t number = known.number_of(hash_of(hash_text(field)), 0);
    if (number == known.field_count) continue;
    forget_field(known, number);
    forget_field(next.interactions_rule->squares, number);
  }
}

}  // namespace

Model successor_of(const Model& model, FeatureSettings settings, const Retirement& retirement,
                   std::size_t fields) {
  for (const std::string& field : retirement.fields) settings.vocabularies.erase(field);
  Model next(std::move(settings), model.optimizer());
  next.head = model.head;
  inherit_slots(model, next, retirement, Prior::of_single(fields));
  Combiner& combiner = next.head.combiner;
  if (model.interactions && next.interactions) {
    inherit_interactions(model, next, retirement.fields);
  } else {
    combiner.share[pairs_term] = combiner.share[network_term] = 0;
  }
  // Other features may deserve other shares.
  if (model.optimizer().kind == Optimizer::automatic) combiner.doubt_everything();
  return next;
}

}  // namespace clickodds
