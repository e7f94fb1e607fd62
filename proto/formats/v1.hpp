#pragma once

#include <memory>

#include "core/learning/state.hpp"
#include "proto/formats/four_lanes.hpp"

/// Reads version 1 of the stored formats into today's values. Each throws Damage.
namespace clickodds::v1 {

/// The weights go into `table`, to be folded.
clickodds::State read_state(Reader& in, Spools spools, four_lanes::Table& table);
/// Into a cleared batch.
void read_batch(Reader& in, clickodds::Batch& batch);
/// What it says of the weights goes into `old`.
WeightUpdate read_update(Reader& in, four_lanes::Update& old);

}  // namespace clickodds::v1
