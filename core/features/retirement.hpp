#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "core/features/names.hpp"

namespace clickodds {

/// The features that new settings no longer make: those of a field that is dropped or read in
/// another way, and of a cross that has ended.
class Retirement {
 public:
  Retirement(const FeatureSettings& from, const FeatureSettings& to, const NameList& names);

  /// Whether all of this field or cross goes.
  [[nodiscard]] bool retires(FieldId id, bool is_cross) const;
  /// The features that stay. The view expires at the next call.
  Features strip(const Features& features);

  NameList kept;
  NameList retired;
  NameSet fields;              ///< Those that go whole.
  bool all_are_named = false;  ///< The Namer has had room for every feature.

 private:
  boost::unordered_flat_set<FieldId> ids_;  ///< Of `fields`, and of their crosses.
  boost::unordered_flat_set<FieldId> named_crosses_;
  bool crosses_all_;
  /// For an amount that leaves its field, and for stored events that do not know their fields.
  boost::unordered_flat_set<std::uint32_t> hashes_;
  FeatureStore store_;
};

}  // namespace clickodds
