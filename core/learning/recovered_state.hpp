#pragma once

#include "core/learning/state.hpp"
#include "core/scoring/served_model.hpp"

namespace clickodds {

/// A state that gives the same p as this version, and can go on learning. It lacks what followers
/// are never sent: the values' names, the counts and figures, and the settings of a run. The
/// version must be of the optimizer `auto`, since the others' settings are not sent either.
State recovered_state(const Version& version);

}  // namespace clickodds
