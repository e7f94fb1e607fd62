#pragma once

#include "core/learning/state.hpp"

// The rules that hold between the models of one state.

namespace clickodds {

/// Throws UsageError, with the cause, unless the state can have a further model with this role.
void check_new_role(const State& state, const ModelRole& role);

/// Throws UsageError for a role that is wrong in itself.
void check_role(const ModelRole& role);

/// Throws UsageError if the named model is the default one, or one that others need.
void check_removal(const State& state, const State& model);

/// Swaps all that a copy and its origin have learned. Their names, roles and counts stay, and no
/// version falls. The copy's contest goes on, with the sides reversed.
void trade_places(State& copy, State& origin);

/// Starts the contests of this model afresh, since it has become another. That of `except` stays.
void restart_contests(State& state, std::string_view name, const State* except = nullptr);

}  // namespace clickodds
