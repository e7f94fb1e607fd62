#pragma once

#include <memory>

#include "core/learning/state.hpp"
#include "core/model/weights.hpp"
#include "proto/formats/archive.hpp"

/// Reads version 1 of the stored formats into today's values. Each throws Damage.
namespace clickodds::v1 {

clickodds::State read_state(Reader& in, Spools spools);
/// Into a cleared batch.
void read_batch(Reader& in, clickodds::Batch& batch);
WeightUpdate read_update(Reader& in);

}  // namespace clickodds::v1
