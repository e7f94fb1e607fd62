#include "proto/formats/model_layout.hpp"

namespace clickodds {

void transfer(Writer& out, const Model& model) {
  out(model.head);
  write_sparse(out, model.slots(), [](const Slot& slot) { return slot.used(); });
  write_sparse(out, model.weights().ranges, [](Range range) { return range.known(); });
  out(model.amounts);
}

void transfer(Reader& in, Model& model) {
  model.head = in.take<ModelHead>();
  read_sparse<Slot>(in, model.slots().size(), [&](std::size_t index, const Slot& slot) {
    in.require(is_finite(slot.w) && is_finite(slot.state), "a weight that is not finite");
    model.put_slot(index, slot);
  });
  read_sparse<Range>(in, model.slots().size(), [&](std::size_t index, Range range) {
    in.require(range.sound(), "an impossible range");
    model.put_range(index, range);
  });
  in(model.amounts);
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

// The copy is stored as its difference from the model, which is a small part of the table.

void transfer(Writer& out, PastOf<const Model> part) {
  const Past& past = part.model.past;
  const Weights present = part.model.weights();
  const Weights then = past.copy->weights();
  WeightUpdate back;
  back.fill(then, differing_slots(then, &present));
  out(past.delay, past.now, past.last_time, past.next_update, past.trained_from, back, past.waiting,
      past.changes.kept(), past.changes.slots());
}

void transfer(Reader& in, PastOf<Model> part) {
  Model& model = part.model;
  Past& past = model.past;
  WeightUpdate back;
  bool changes_kept = false;
  std::vector<std::uint32_t> changed;
  in(past.delay, past.now, past.last_time, past.next_update, past.trained_from, back, past.waiting,
     changes_kept, changed);

  back.owners = model.head.owners;
  for (Past::Waiting& one : past.waiting) one.update.owners = model.head.owners;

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
