#include "proto/formats/model_layout.hpp"

#include <map>

namespace clickodds {

void transfer(Writer& out, const Model& model) {
  const Weights weights = model.weights();
  out(model.head, model.fields.contents());
  write_sparse(out, model.slots(), [](const Slot& slot) { return slot.used(); });
  std::map<std::uint32_t, std::pair<Range, AmountHistory>> amounts;
  for (std::uint32_t index = 0; index < weights.ranges.size(); ++index) {
    if (!weights.range_at(index).known()) continue;
    const auto history = model.amounts.find(index);
    amounts[index] = {weights.range_at(index),
                      history == model.amounts.end() ? AmountHistory{} : history->second};
  }
  out(amounts);
}

void transfer(Reader& in, Model& model) {
  model.head = in.take<ModelHead>();
  const auto fields = in.take<FieldTable::Contents>();
  in.require(model.head.bias.sound() && fields.sound(model.features().chooses_crosses()),
             "impossible fields");
  model.fields.assign(fields);
  read_sparse<Slot>(in, model.slots().size(), [&](std::size_t index, const Slot& slot) {
    in.require(slot.sound(), "a weight that is not finite");
    model.put_slot(index, slot);
  });
  for (const auto& [index, amount] :
       in.take<std::map<std::uint32_t, std::pair<Range, AmountHistory>>>()) {
    in.require(index < model.slots().size() && amount.first.sound(), "an impossible range");
    model.range_at(index) = amount.first;
    model.amounts[index] = amount.second;
  }
}

void transfer(Writer& out, InteractionsOf<const Model> part) {
  const Interactions& interactions = *part.model.interactions;
  out(interactions.fields, part.model.interactions_rule->squares, Sparse{interactions.rows()});
}

void transfer(Reader& in, InteractionsOf<Model> part) {
  in.require(part.model.interactions != nullptr, "interactions that its settings lack");
  Interactions& interactions = *part.model.interactions;
  in(interactions.fields, part.model.interactions_rule->squares, Sparse{interactions.rows()});
  in.require(interactions.fields.field_count <= FieldParameters::max_fields, "too many fields");
}

void transfer(Writer& out, CrossesOf<const Model> part) {
  const Model& model = part.model;
  out(Sparse{model.weights().of_crosses().slots}, Sparse{model.cross_parents.span()},
      *model.cross_search);
}

void transfer(Reader& in, CrossesOf<Model> part) {
  Model& model = part.model;
  in.require(model.cross_search != nullptr, "chosen crosses that its settings lack");
  read_sparse<Slot>(in, model.cross_slots().size(), [&](std::size_t index, const Slot& slot) {
    in.require(slot.sound() && slot.owner.has_amounts == 0, "a weight that is not finite");
    model.cross_slots()[index] = slot;
  });
  CrossSearch& search = *model.cross_search;
  in(Sparse{model.cross_parents.span()}, search);
  const auto fits = [&](const CrossSearch::Pair& pair) {
    return std::max({pair.parents[0], pair.parents[1], pair.chosen}) < model.fields.size();
  };
  in.require(
      std::ranges::all_of(search.pairs, fits) && search.into_period >= 0 && search.into_period < 1,
      "an impossible search for crosses");
}

// The copy is stored as its difference from the model, which is a small part of the table.

void transfer(Writer& out, PastOf<const Model> part) {
  const Past& past = part.model.*part.which;
  const Weights present = part.model.weights();
  const Weights then = past.copy->weights();
  WeightUpdate back;
  back.fill(then, differing_slots(then, &present));
  out(past.delay, past.now, past.last_time, past.next_update, past.trained_from, back, past.waiting,
      past.changes.kept(), Changes(past.changes).slots());
}

void transfer(Reader& in, PastOf<Model> part) {
  Model& model = part.model;
  Past& past = model.*part.which;
  WeightUpdate back;
  bool changes_kept = false;
  std::vector<std::uint32_t> changed;
  in(past.delay, past.now, past.last_time, past.next_update, past.trained_from, back, past.waiting,
     changes_kept, changed);

  WeightCopy& copy = past.copy.emplace(model.features());
  const auto fits = [&](const WeightUpdate& update) {
    return update.features.value_or(model.features()) == model.features() && copy.takes(update);
  };
  const std::size_t size = copy.size();
  in.require(fits(back) && std::ranges::all_of(past.waiting, fits, &Past::Waiting::update) &&
                 std::ranges::all_of(changed, [&](std::uint32_t slot) { return slot < size; }),
             "earlier weights that do not fit the model");
  copy.apply(take_update(model.weights(), model.features(), past.changes = {}));
  copy.apply(back);
  past.changes.note(changed, 0);
  if (!changes_kept) past.changes = {};
}

}  // namespace clickodds
