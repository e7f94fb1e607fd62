#pragma once

#include <cstddef>

#include "core/aggregates/chain_block.hpp"
#include "core/aggregates/conditional.hpp"

namespace clickodds {

/// An exact draw costs time in proportion to a field's values. Larger fields use Metropolis steps.
inline constexpr std::size_t max_gibbs_values = 64;

/// Redraws one field of every chain from its conditional, with the widest vector instructions
/// that this processor has.
void gibbs_step(const Conditional& conditional, ChainBlock& chains);

}  // namespace clickodds
