#pragma once

#include <cstddef>
#include <random>

#include "core/aggregates/tables.hpp"

namespace clickodds {

/// Adds independent Gaussian noise to the count and to the positives of every cell of every fold.
/// Empty cells get it too: leaving them out would reveal that they are empty. Throws Failure,
/// before allocating, if that many cells exceed `memory_limit` bytes.
void add_noise(CountTables& tables, double sigma, std::mt19937_64& random,
               std::size_t memory_limit);

}  // namespace clickodds
