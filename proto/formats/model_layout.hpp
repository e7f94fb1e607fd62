#pragma once

#include "proto/formats/layout.hpp"

namespace clickodds {

inline void transfer(Writer& out, const Model& model) {
  out(model.head);
  write_sparse(out, model.slots(), [](const Slot& slot) { return slot.used(); });
  write_sparse(out, model.scales(), [](float scale) { return scale != 0; });
}

inline void transfer(Reader& in, Model& model) {
  in(model.head);
  read_sparse<Slot>(in, model.slots().size(), [&](std::size_t index, const Slot& slot) {
    in.require(is_finite(slot.w) && is_finite(slot.state), "a weight that is not finite");
    model.put_slot(index, slot);
  });
  read_sparse<float>(in, model.slots().size(), [&](std::size_t index, float scale) {
    in.require(std::isnormal(scale), "a scale that is not finite");
    model.put_scale(index, scale);
  });
}

void list_sections(auto& section, Is<Model> auto& model) {
  section("model", Need::required, model);
}

}  // namespace clickodds
