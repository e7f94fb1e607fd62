#pragma once

#include <functional>

#include "core/learning/batch.hpp"
#include "core/learning/state.hpp"
#include "server/input/log_reader.hpp"

namespace clickodds {

/// Reads logs to their end, and hands over the batches that a daemon with this state would make of
/// them. Throws Failure, also for no events.
void read_batches(LogReader& reader, const State& state, std::function<void(Batch&)> take);

}  // namespace clickodds
