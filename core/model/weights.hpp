#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/model/model.hpp"

namespace clickodds {

/// What a replica needs in order to go from one version of a model to another, or from nothing.
struct WeightUpdate {
  std::optional<FeatureSettings> features;  ///< Given when the update starts from nothing.
  std::optional<NameSet> fields;            ///< Those that training has seen, when there are more.
  double time = 0;                          ///< When the learner had this version: Unix seconds.
  std::uint64_t version = 0;
  double bias = 0;
  double r = 1;
  bool warm = false;
  LaneSums share{};
  std::vector<std::uint32_t> slots;  ///< Those that have changed, and their weights.
  std::vector<Lanes> weights;
};

/// A model's weights without its optimizer's state. It keeps each lane, because the shares change
/// with every event, and a blended table would change in every slot.
class WeightTable {
 public:
  explicit WeightTable(std::uint32_t bits) : shift_(32 - bits), weights_(std::size_t{1} << bits) {}

  [[nodiscard]] std::size_t size() const { return weights_.size(); }

  /// Exactly the `sum` of the model that it copies.
  [[nodiscard]] double sum(const Features& features) const;
  void prefetch(const Features& features) const;

  /// Becomes a copy of the model, and puts what that changed in the update.
  void copy(const Model& model, WeightUpdate& update);
  /// Makes those changes to another table. Their slots must lie within it.
  void apply(const WeightUpdate& update);

 private:
  std::uint32_t shift_;
  HugeArray<Lanes> weights_;
  Blend blend_;
};

}  // namespace clickodds
