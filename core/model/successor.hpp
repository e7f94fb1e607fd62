#pragma once

#include "core/features/retirement.hpp"
#include "core/model/model.hpp"

namespace clickodds {

/// A model with other feature settings, whose table is no smaller, that knows what `model` does of
/// the features that stay. `fields` is how many an event has. Throws UsageError for bad settings.
Model successor_of(const Model& model, FeatureSettings settings, const Retirement& retirement,
                   std::size_t fields);

}  // namespace clickodds
