#pragma once

#include <cstdint>
#include <string>

#include "core/features/names.hpp"
#include "core/model/field_table.hpp"

namespace clickodds {

/// Puts one of its values into the entry of each common field. That goes wherever the weights do,
/// so a replica, which has no names, can show how the events spell what a query spells otherwise.
class ValueExamples {
 public:
  /// Call after each event that is learned.
  void follow(FieldTable& fields, const NameList& names) {
    const FieldTable::Contents& table = fields.contents();
    if (table.since_review == 0 && table.samples != filled_at_) [[unlikely]]
      fill(fields, names);
  }

  /// Empty if the entry has none. A long one is cut, and ends in dots.
  static std::string of(const FieldEntry& entry);

 private:
  void fill(FieldTable& fields, const NameList& names);

  std::uint64_t filled_at_ = 0;
};

}  // namespace clickodds
