#pragma once

#include <memory>

#include "core/learning/state.hpp"

namespace clickodds {

/// A model that is to replace a state's, with the parts of the state that must change with it,
/// because they were hashed for the old one. Making it changes nothing.
struct Revision {
  Model model;
  NameList names;
  ExampleList set_aside;
  ExampleList parked;
  ImpressionQueue waiting;
  std::optional<Maturing<ImpressionQueue>> maturing;  ///< Large, and mostly in no need of change.

  /// A second call undoes the first.
  void swap_with(State& state);
};

/// The state's model under other settings. What is added starts from no weight, and so moves no p.
/// The mean effect of what is taken away goes into the bias. Throws UsageError, with what to do
/// instead, for a change that cannot be made in place.
Revision change_features(const State& state, const FeatureSettings& settings);

/// The model of `other`. Throws UsageError if the state cannot go on with it.
Revision adopt_model(const State& state, State other);

}  // namespace clickodds
