#include "core/health/value_examples.hpp"

#include <algorithm>

namespace clickodds {
namespace {

// An example is the value's size plus 1, or 0 before it has been looked for, and then its start.
constexpr std::size_t example_bytes = sizeof(FieldEntry::example) - 1;

bool wants_example(const FieldEntry& entry) {
  constexpr float common = 1.0F / 16;
  return entry.example[0] == 0 && entry.is_cross == 0 && entry.presence >= common;
}

}  // namespace

void ValueExamples::fill(FieldTable& fields, const NameList& names) {
  filled_at_ = fields.contents().samples;
  if (std::ranges::none_of(fields.contents().entries, wants_example)) return;
  // A field's first name is mostly of a common value.
  names.for_each_given([&](const NameList::Name& name) {
    FieldEntry& entry = fields.entry(fields.number_of(field_id(name.field), false));
    if (name.is_cross || !wants_example(entry)) return;
    entry.example[0] = static_cast<char>(1 + std::min(name.value.size(), example_bytes + 1));
    name.value.copy(&entry.example[1], example_bytes);
  });
  for (std::size_t n = 0; n < fields.size(); ++n) {
    if (wants_example(fields[n])) fields.entry(n).example[0] = 1;
  }
}

std::string ValueExamples::of(const FieldEntry& entry) {
  const std::size_t size =
      std::max<std::size_t>(static_cast<unsigned char>(entry.example[0]), 1) - 1;
  return std::string(&entry.example[1], std::min(size, example_bytes)) +
         (size > example_bytes ? "..." : "");
}

}  // namespace clickodds
