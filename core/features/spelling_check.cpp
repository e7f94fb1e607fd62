#include "core/features/spelling_check.hpp"

#include <fmt/format.h>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"

namespace clickodds {

SpellingCheck::SpellingCheck(const FeatureSettings& settings)
    : by_value_(settings.spelling.by_value) {
  for (const NameSet* names :
       {&settings.bucket, &settings.numeric, &settings.ignore, &settings.spelling.exact}) {
    for (const std::string& name : *names) fields_[hash_text(name)].settled = true;
  }
}

void SpellingCheck::observe(std::string_view field, std::string_view value) {
  // Senders choose the names.
  constexpr std::size_t most_fields = 200;
  constexpr std::size_t most_numbers = 500;
  constexpr std::size_t longest_field = 256;
  constexpr std::size_t longest_number = 24;
  if (!by_value_ || value.empty() || static_cast<unsigned char>(value[0]) > '9' ||
      value.size() > longest_number || field.size() > longest_field)
    return;
  auto found = fields_.find(hash_text(field));
  if (found == fields_.end()) {
    if (fields_.size() >= most_fields) return;
    found = fields_.emplace(hash_text(field), Numbers{}).first;
  }
  auto& [settled, first_spellings] = found->second;
  const bool full = first_spellings.size() == most_numbers;
  if (settled || (full && !looks_odd(value))) return;

  speller_.clear();
  const std::uint64_t name = hash_text(speller_.name(value));
  const auto first = first_spellings.find(name);
  if (first == first_spellings.end()) {
    if (!full && parse_number(value)) first_spellings.emplace(name, value);
    return;
  }
  if (first->second == value) return;
  warnings_.push_back(fmt::format(
      "field {0} has both {1} and {2}, which are learned as one number. If they differ, "
      "as versions do, add --exact {0}",
      excerpt(field), first->second, value));
  found->second = {.settled = true};
}

}  // namespace clickodds
