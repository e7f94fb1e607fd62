#pragma once

#include "core/learning/state.hpp"

// A table's pages are taken as it is learned, so one that is too large can be made and saved, and
// only later ends the daemon, at every start. These refuse it first, with a UsageError.

namespace clickodds {

/// Checks that the process may map all that learning such a model takes.
void require_address_space(const FeatureSettings& settings);

/// For a model that is to take the place of one of the state's, or to be added if `replaced` is
/// null. If that takes more memory, it checks that all fit in the machine's or the container's.
void require_room(const State& state, const State* replaced, const FeatureSettings& settings);

}  // namespace clickodds
