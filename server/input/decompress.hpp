#pragma once

#include "proto/datasets/log_options.hpp"

namespace clickodds {

/// The stream's content if it is gzip or zstd, of one frame or several; otherwise the stream.
/// Reading throws Failure where it is damaged or cut off.
ReadBytes decompressed(ReadBytes read);

}  // namespace clickodds
