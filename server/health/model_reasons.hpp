#pragma once

#include <functional>

#include "core/health/field_skew.hpp"
#include "core/learning/figures.hpp"
#include "server/health/verdict.hpp"

// Each adds the reasons that it finds.

namespace clickodds {

/// Says when the model had learned so many clicks, as in "at ...", or nothing if that is not known.
using When = std::function<std::string(std::uint64_t clicks)>;

Reason jump_reason(const Jump& jump, const When& when);

/// All that a state shows by itself. Its p is judged only if it is `ready` to be bid on.
void check_model(const Figures& state, bool ready, Reasons& reasons,
                 std::optional<std::uint64_t> sound_checkpoint = {}, const When& when = {});

/// Of the click lines between two counts.
void check_lost_clicks(const ClickCounts& before, const ClickCounts& now, Reasons& reasons);

void check_fields(const FieldSkew& skew, Reasons& reasons);

}  // namespace clickodds
