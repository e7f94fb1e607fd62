#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/join/resumable_joiner.hpp"

// What a join worker commits with a partition's offset, which is the progress's `next`. Kafka keeps
// such metadata as text, so it is JSON. docs/formats.md describes it.

namespace clickodds {

std::string write_join_progress(const JoinProgress& progress);

/// Empty metadata, as Kafka's tools leave it, means to start afresh at the offset. Throws Failure.
JoinProgress read_join_progress(std::int64_t offset, std::string_view metadata);

}  // namespace clickodds
