#pragma once

#include "core/learning/state.hpp"

// Whether the model of an `other` state can take the place of one of a daemon's `whole`
// state. Each throws UsageError,
// with what to do instead.

namespace clickodds {

/// Its p must mean the same, and it must fit in memory.
void check_replacement(const State& whole, const State& state, const State& other);

/// A model from outside must also be fit to bid on, and read the events that the daemon is sent.
void check_model_file(const State& whole, const State& state, const State& other,
                      std::uint64_t ready_after);

}  // namespace clickodds
