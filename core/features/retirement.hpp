#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "core/features/names.hpp"

namespace clickodds {

/// The features that new settings no longer make: those of a field that is dropped or read in
/// another way, and of a cross that has ended. A hash does not tell its field, so they are found by
/// their names.
class Retirement {
 public:
  Retirement(const FeatureSettings& from, const FeatureSettings& to, const NameList& names);

  /// The features that stay. One without a name goes too if it might be a retired one. The view
  /// expires at the next call.
  Features strip(const Features& features);

  NameList kept;
  NameList retired;
  NameSet fields;              ///< Those with a retired value.
  bool all_are_named = false;  ///< The Namer has had room for every feature.

 private:
  boost::unordered_flat_map<std::uint32_t, bool> stays_;  ///< By hash.
  bool fields_are_named_ = true;  ///< The values of `fields` all have names.
  bool unnamed_crosses_stay_ = true;
  FeatureStore store_;
};

}  // namespace clickodds
