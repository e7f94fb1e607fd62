#pragma once

#include "core/features/retirement.hpp"
#include "core/model/model.hpp"

namespace clickodds {

/// A model with other feature settings, whose table is no smaller, that knows what `model` does of
/// the features that stay. The mean effect of those that go is in its bias.
/// Throws UsageError for bad settings.
Model successor_of(const Model& model, FeatureSettings settings, const Retirement& retirement);

}  // namespace clickodds
