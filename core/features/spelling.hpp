#pragma once

#include <string_view>

#include "core/features/settings.hpp"

namespace clickodds {

/// Whether a flattened field such as `device.geo.country` lies under `outer`, such as `device`.
constexpr bool is_within(std::string_view field, std::string_view outer) {
  return field.starts_with(outer) && field.substr(outer.size()).starts_with('.');
}

/// The one of `names` that was most likely meant by `name`. Empty if there are none.
std::string_view nearest_name(std::string_view name, const NameSet& names);

}  // namespace clickodds
