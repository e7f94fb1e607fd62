#pragma once

#include <memory>

#include "proto/datasets/sheet.hpp"

namespace clickodds {

/// Streams a Parquet file a thousand rows at a time. A cell has the text that a warehouse would
/// export: nothing for a null, and JSON for a list, a record or a map. A row's `line` is its
/// number. Takes over the descriptor. Opening and reading throw Failure where the file is damaged.
std::unique_ptr<Sheet> open_parquet(int descriptor);

}  // namespace clickodds
