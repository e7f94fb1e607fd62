#pragma once

#include "core/features/settings.hpp"

// A table's pages are taken as it is learned, so one that is too large can be made and saved, and
// only later ends the daemon, at every start. These refuse it first, with a UsageError.

namespace clickodds {

/// Checks that the process may map all that learning such a model takes.
void require_address_space(const FeatureSettings& settings);

/// For a model that takes more than the `current` one, checks that and the machine's or the
/// container's memory.
void require_room_to_grow(const FeatureSettings& current, const FeatureSettings& settings);

}  // namespace clickodds
