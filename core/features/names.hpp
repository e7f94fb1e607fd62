#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/features/encoder.hpp"

namespace clickodds {

/// The names of features, in the order that they were given. A Namer decides what goes in. Each
/// field's names are one group, and those of all crosses are another.
struct NameList {
  struct Entry {
    FeatureKey key;
    std::uint16_t field_size;
    std::uint16_t value_size;
    std::uint16_t is_cross;
    std::uint16_t replaces = 0;  ///< It takes the place of the oldest name in its group.

    [[nodiscard]] std::size_t bytes() const { return sizeof(Entry) + field_size + value_size; }
    bool operator==(const Entry&) const = default;
  };
  struct Name {
    FeatureKey key;
    std::string_view field;
    std::string_view value;
    bool is_cross;

    [[nodiscard]] bool fits() const {
      constexpr std::size_t longest = 4096;
      return field.size() <= longest && value.size() <= longest;
    }
    [[nodiscard]] std::size_t bytes() const { return sizeof(Entry) + field.size() + value.size(); }
  };

  std::vector<Entry> entries;
  std::string text;                   ///< Each entry's field, then its value.
  std::size_t replacement_bytes = 0;  ///< Of the entries that replace others.

  /// Leaves out a name that does not fit.
  void add(const Name& name, bool replaces = false);
  void append(const NameList& more);
  /// Keeps the memory.
  void clear();

  // For a list that was read from a file.
  [[nodiscard]] bool consistent() const;
  void count_replacements();

  /// Visits those that have not been replaced. The views last as long as the list is unchanged.
  void for_each(const std::function<void(const Name&)>& visit) const;
  /// Visits all, which is what a batch's list needs: those that it replaces lie in an earlier one.
  void for_each_given(const std::function<void(const Name&)>& visit) const;
  [[nodiscard]] NameList without_replaced() const;

  void add_fields_to(NameSet& fields) const;
  [[nodiscard]] NameSet fields() const {
    NameSet all;
    add_fields_to(all);
    return all;
  }

  bool operator==(const NameList&) const = default;
};

/// The id of a name's field or cross. `fields` are the names of the model's fields.
FieldId field_id(const NameList::Name& name, const NameSet& fields);

/// The fields that are training-only. When flattening, they include those within a named one.
NameSet training_only_fields(const FeatureSettings& settings, const NameList& names);

}  // namespace clickodds
