#pragma once

#include <memory>

#include "proto/datasets/row_reader.hpp"
#include "proto/datasets/schema.hpp"

namespace clickodds {

/// Finds a log's encoding and format, reading no further than it must, so that events from a pipe
/// are not held up. The schema must outlive the result. Throws Failure for what is not a log.
std::unique_ptr<RowReader> open_log(ReadBytes read, Schema& schema, const Remark& remark);

}  // namespace clickodds
