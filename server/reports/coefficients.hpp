#pragma once

#include <functional>
#include <string_view>

#include "core/model/coefficients.hpp"

namespace clickodds {

using WriteText = std::function<void(std::string_view)>;

/// `field,value,weight`, with the bias first.
void write_coefficients_csv(const Coefficients& list, const WriteText& write);
void write_pairs_csv(std::span<const PairStrength> pairs, const WriteText& write);

/// One object and a newline, a piece at a time, since there may be millions of rows.
void write_coefficients_json(const Coefficients& list, std::uint64_t model_version,
                             const WriteText& write);

}  // namespace clickodds
