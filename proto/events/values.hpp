#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "core/features/settings.hpp"

namespace clickodds {

// Each reads one part of an event from its text, the same way in every format.

Verdict read_label(std::string_view text, Event& event);
/// For one of several outcomes. It is rejected only if a model needs it.
Label read_named_label(std::string_view outcome, std::string_view text);

/// Moves the terms of a flattened `labels` object to `labels`, if it has one of the `outcomes`. Any
/// other object of that name holds features.
void take_flattened_labels(std::vector<Term>& terms, const NameSet& outcomes,
                           std::vector<Label>& labels);

Verdict read_weight(std::string_view text, Event& event);
Verdict read_upstream_r(std::string_view text, Event& event);
/// An event is worth learning whatever was bid on it, so this one rejects nothing.
void read_served_p(std::string_view text, Event& event);
/// Anything but a positive number of seconds is ignored.
void read_label_delay(std::string_view text, Event& event);

enum class TimeZone : std::uint8_t { required, utc_by_default };
/// Unix time in any unit from seconds to nanoseconds, or RFC 3339 such as
/// 2017-11-06T16:00:00.5+01:00.
Verdict read_ts(std::string_view text, Event& event, TimeZone zone = TimeZone::required);

/// Sets `term.x`, if `x` is finite and within `max_magnitude`.
Verdict set_amount(double x, Term& term);

bool is_utf8(std::string_view text);
Verdict invalid_utf8();

}  // namespace clickodds
