#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>

#include "core/model/model.hpp"
#include "proto/formats/archive.hpp"

/// Versions 1 and 2 stored a weight and a variance for each of four lanes, and knew no fields. Here
/// they are folded into today's slots: each lane gets the weight that was served, and all fields
/// one prior, whose mean is 0. So p stays as it was.
namespace clickodds::four_lanes {

using Four = std::array<float, 4>;

/// Under `auto` the state is the variances, and with owners the lowest byte of the last weight is
/// the tag, and that of the last variance the claim. Otherwise it is the optimizer's two numbers.
struct Slot {
  Four w;
  Four state;
};

struct Mix {
  std::array<double, 6> share{1};  ///< The lanes, the pairs and the network.
  double intercept = 0;
  Four lane_bias{};
  double centre = 0;

  [[nodiscard]] double of_lanes(const Four& w) const;
};

/// A model's weights, or a copy's.
struct Table {
  boost::unordered_flat_map<std::uint32_t, Slot> slots;
  boost::unordered_flat_map<std::uint32_t, Range> ranges;
  Mix mix;
  Four bias_state{};
  bool has_owners = false;
  bool has_variances = true;
};

/// Puts the weights and the shares into a model that has none, whose events have so many fields.
/// Throws Damage.
void fold(const Table& table, std::size_t fields, Model& model);
/// Puts all of the weights into an update for a copy with these settings. Throws Damage.
void fold(const Table& table, const FeatureSettings& settings, WeightUpdate& update);

/// What an update of those versions says of the weights.
struct Update {
  Mix mix;
  std::vector<std::uint32_t> indexes;
  std::vector<Four> weights;
  std::vector<Range> ranges;
  bool has_owners = false;
  std::optional<std::pair<Four, std::vector<Four>>> variances;  ///< The bias's, and the slots'.

  /// Throws Damage.
  void apply_to(Table& table, std::uint32_t bits) const;
};

}  // namespace clickodds::four_lanes

namespace clickodds {

template <>
inline constexpr bool is_stored_raw<four_lanes::Slot> = true;

}  // namespace clickodds
