#pragma once

#include "server/engine/model_options.hpp"

// Making the named models of a state from what the user has said. Each throws UsageError, with the
// cause.

namespace clickodds {

/// A model that can be added to the state. It changes nothing.
State new_model(const State& state, const std::string& name, const ModelOptions& options);

/// The options for going on with a saved model, without the features that a promotion has replaced.
ModelOptions after_promotions(const State& saved, ModelOptions options);

/// Once the options no longer describe what a model was before a promotion, they are taken at their
/// word again. Returns whether that has changed the state.
bool forget_promotions(State& saved, const ModelOptions& options);

/// Throws unless the state's models can go on under these options. `where` names the state.
void check_declared(const State& state, const NamedOptions& declared, std::string_view where);

/// Adds the models that the state lacks, and puts the options of the others in force. Copies take
/// the windows of their origins. Returns whether anything has changed.
bool declare_models(State& state, const NamedOptions& declared, std::string_view where);

}  // namespace clickodds
