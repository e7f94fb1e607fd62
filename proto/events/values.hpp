#pragma once

#include <string_view>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"

namespace clickodds {

// Each reads one part of an event from its text, the same way in every format.

Verdict read_label(std::string_view text, Event& event);
Verdict read_weight(std::string_view text, Event& event);
Verdict read_upstream_r(std::string_view text, Event& event);
Verdict read_ts(std::string_view text, Event& event);
/// An event is worth learning whatever was bid on it, so this one rejects nothing.
void read_served_p(std::string_view text, Event& event);

/// Sets `term.x`, if `x` is finite and within `max_magnitude`.
Verdict set_amount(double x, Term& term);

bool is_utf8(std::string_view text);
Verdict invalid_utf8();

}  // namespace clickodds
