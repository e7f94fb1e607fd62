#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/features/settings.hpp"
#include "core/features/speller.hpp"

namespace clickodds {

/// Finds fields that have one number in two spellings. Those may be two things, as the versions
/// 14.1 and 14.10 are. For one thread.
class SpellingCheck {
 public:
  explicit SpellingCheck(const FeatureSettings& settings);

  void observe(std::string_view field, std::string_view value);

  /// One for each field that has been found since the last call.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  struct Numbers {
    bool settled = false;  ///< It has been reported, or its spelling makes no difference.
    boost::unordered_flat_map<std::uint64_t, std::string> first_spellings;  ///< By the name's hash.
  };

  bool by_value_;
  Speller speller_;
  boost::unordered_flat_map<std::uint64_t, Numbers> fields_;  ///< Also by that.
  std::vector<std::string> warnings_;
};

}  // namespace clickodds
