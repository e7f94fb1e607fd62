#pragma once

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "proto/events/padded.hpp"

namespace clickodds {

/// Reads a line of Vowpal Wabbit text into a cleared event, whose views then point into the line:
///
///     [label [importance]] [tag]|namespace[:scale] feature[:value] ... |namespace ...
///
/// With `skim_negative`, a negative whose terms are sure to be well formed is left without them.
Verdict decode_text(Padded line, Event& event, bool skim_negative = false);

}  // namespace clickodds
