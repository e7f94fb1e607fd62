#include "core/model/coefficients.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace clickodds {
namespace {

/// Ties go by name, so that the listing does not depend on the order of the events.
bool is_stronger(const Coefficient& a, const Coefficient& b) {
  return std::tuple(-std::abs(a.weight), a.field, a.value) <
         std::tuple(-std::abs(b.weight), b.field, b.value);
}

std::string other_way_round(const std::string& cross) {
  const std::size_t colon = cross.find(':');
  return colon == cross.npos ? cross : cross.substr(colon + 1) + ':' + cross.substr(0, colon);
}

}  // namespace

Coefficients list_coefficients(const Model& model, const NameList& names,
                               const CoefficientQuery& query) {
  std::vector<bool> taken(model.slots().size());
  std::vector<bool> shared(model.slots().size());
  for (const NameList::Entry& entry : names.entries) {
    const std::size_t slot = model.index_of(hash_of(entry.key));
    shared[slot] = taken[slot];
    taken[slot] = true;
  }

  Coefficients list{.bias = model.bias(), .unnamed_slots = model.slots_used()};
  std::vector<Coefficient>& heap = list.strongest;  // The weakest is on top, ready to leave.
  const std::string reversed = other_way_round(query.field.value_or(""));
  names.for_each([&](const NameList::Name& name) {
    const std::size_t slot = model.index_of(hash_of(name.key));
    if (!model.slots()[slot].used()) return;  // Seen, but never learned.
    ++list.named;
    list.colliding += shared[slot] ? 1 : 0;
    list.unnamed_slots -= taken[slot] ? 1 : 0;
    taken[slot] = false;

    if (query.field && name.field != query.field && name.field != reversed) return;
    const Coefficient next{name.field, name.value, model.weight(hash_of(name.key)), shared[slot]};
    if (heap.size() == query.top) {
      if (heap.empty() || !is_stronger(next, heap.front())) return;
      std::ranges::pop_heap(heap, is_stronger);
      heap.pop_back();
    }
    heap.push_back(next);
    std::ranges::push_heap(heap, is_stronger);
  });
  std::ranges::sort(heap, is_stronger);
  return list;
}

}  // namespace clickodds
