#include "proto/events/namespaces.hpp"

#include <fmt/format.h>

#include "core/base/serial.hpp"
#include "core/base/text.hpp"

namespace clickodds {

Namespaces::Known& Namespaces::after(Known& previous, std::string_view name) {
  // One or two that are left out need not change what is expected next time.
  Known* later = previous.next;
  for (int skipped = 0; skipped <= 2; ++skipped, later = later->next) {
    if (same_name(later->name, name)) return *later;
  }
  return *(previous.next = &find_or_add(name));
}

Namespaces::Known& Namespaces::find_or_add(std::string_view name) {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return *found->second;
  Known& added = known_.emplace_back();
  added.text = fmt::format(" |{} ", name);
  added.opening = Literal(added.text);
  added.name = std::string_view(added.text).substr(2, name.size());
  added.column = known_.size() - 1;
  by_name_.emplace(added.name, &added);
  bytes_ += sizeof added + name.size();
  return added;
}

void Namespaces::forget() {
  by_name_ = {};
  known_.clear();
  bytes_ = 0;
  layout_id_ = new_serial();
  origin_.next = &find_or_add("");
}

}  // namespace clickodds
