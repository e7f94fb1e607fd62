#pragma once

#include <CLI/CLI.hpp>

namespace clickodds {

/// Throws UsageError if a command would write over one of its own inputs, under any name. It goes
/// by the parsed flags: each of type FILE is an input unless it is `--out`, `--html` or `--truth`.
/// Only `train` may write over its `--model`, which the result is the next version of.
void refuse_overwrites(const CLI::App& command);

}  // namespace clickodds
