#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/aggregates/fit.hpp"
#include "core/aggregates/tables.hpp"
#include "core/features/names.hpp"
#include "core/model/model.hpp"

namespace clickodds {

struct FittedModel {
  Model model;
  NameList names;
};

/// Turns a fit into an ordinary hashed model. Each weight gets the variance that the fit's
/// curvature implies, so online learning moves it only as far as new events warrant. A value that
/// the tables never named scores as the rare one, and a field whose values are bucket names is
/// bucketed. Without `bits`, the weight table is sized to the number of cells. Tables cannot tell
/// `ignore` and `flatten`, so those are as `given`.
FittedModel make_fitted_model(std::span<const TableField> fields, const TableFit& fit,
                              std::optional<std::uint32_t> bits = {},
                              const FeatureSettings& given = {});

}  // namespace clickodds
