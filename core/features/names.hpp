#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/features/encoder.hpp"

namespace clickodds {

/// The names of features, in the order first seen. A Namer decides what goes in.
struct NameList {
  struct Entry {
    FeatureKey key;
    std::uint16_t field_size;
    std::uint16_t value_size;
    std::uint32_t is_cross;
  };
  struct Name {
    FeatureKey key;
    std::string_view field;
    std::string_view value;
    bool is_cross;
  };

  /// A longer field or value is not named.
  static constexpr std::size_t max_part_size = 4096;

  std::vector<Entry> entries;
  std::string text;  ///< Each entry's field, then its value.

  void add(const Name& name) {
    if (name.field.size() > max_part_size || name.value.size() > max_part_size) return;
    entries.push_back({name.key, static_cast<std::uint16_t>(name.field.size()),
                       static_cast<std::uint16_t>(name.value.size()), name.is_cross ? 1U : 0U});
    text.append(name.field).append(name.value);
  }

  void append(const NameList& more) {
    entries.insert(entries.end(), more.entries.begin(), more.entries.end());
    text += more.text;
  }

  void clear() {
    entries.clear();
    text.clear();
  }

  /// Whether the entries account for the text, for a list that was read from a file.
  [[nodiscard]] bool consistent() const {
    std::size_t size = 0;
    for (const Entry& entry : entries) size += entry.field_size + entry.value_size;
    return size == text.size();
  }

  /// Calls `visit(name)` for each. The views last as long as the list is unchanged.
  template <class Visit>
  void for_each(Visit visit) const {
    std::string_view rest = text;
    for (const Entry& entry : entries) {
      visit(Name{entry.key, rest.substr(0, entry.field_size),
                 rest.substr(entry.field_size, entry.value_size), entry.is_cross != 0});
      rest.remove_prefix(entry.field_size + entry.value_size);
    }
  }

  void add_fields_to(NameSet& fields) const {
    for_each([&](const Name& name) {
      if (!name.is_cross && !fields.contains(name.field)) fields.emplace(name.field);
    });
  }
};

}  // namespace clickodds
