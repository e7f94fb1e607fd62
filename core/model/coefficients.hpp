#pragma once

#include <cstddef>
#include <deque>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/features/names.hpp"
#include "core/model/model.hpp"

namespace clickodds {

struct CoefficientQuery {
  std::size_t top = std::numeric_limits<std::size_t>::max();
  std::optional<std::string> field;  ///< A cross's is `a:b`, in either order.
};

struct Coefficient {
  std::string_view field;
  std::string_view value;
  double weight;
  bool collides;  ///< Another named feature has the same slot.
};

/// Two fields that act together, in a chosen cross or in the interactions.
struct PairStrength {
  std::string_view a;
  std::string_view b;
  double strength;             ///< The standard deviation of what the pair adds to the logit.
  std::optional<double> gain;  ///< Of a chosen cross, in normalized entropy.
};

/// On the original scale: logit p = bias + the sum of weight times x over an event's features,
/// plus the weight of `(absent)` for each field that it lacks, and then the interactions if the
/// model has them.
struct Coefficients {
  double bias = 0;
  std::vector<Coefficient> strongest;  ///< Of those that the query asks for, by falling |weight|.

  // Of the whole model, whatever the query:
  std::size_t named = 0;
  std::size_t colliding = 0;      ///< Among the named.
  std::size_t unnamed_slots = 0;  ///< Slots with a weight whose names there was no room to keep.
  bool whole_model = true;        ///< False with interactions.
  /// If the model chooses crosses. Those come first, and in each kind the strongest do.
  std::optional<std::vector<PairStrength>> pairs;

  std::deque<FeatureName> names_of_chosen;  ///< What some of the views are of.
};

/// The views last as long as `names` is unchanged.
Coefficients list_coefficients(const Model& model, const NameList& names,
                               const CoefficientQuery& query);

}  // namespace clickodds
