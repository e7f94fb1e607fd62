#pragma once

#include <vector>

#include "core/features/retirement.hpp"
#include "core/model/model.hpp"

namespace clickodds {

/// For events that wait while one model replaces another. They may have been hashed without a field
/// or cross that the next model expects, and then get a value of their own for it. Otherwise they
/// would teach `(absent)`, and spoil what that model knows of events that really lack it.
class StandIns {
 public:
  /// `retirement` is from the settings of the `old` model to those of the `next`.
  StandIns(const FieldTable& old, const Model& next, const Retirement& retirement);

  [[nodiscard]] bool empty() const { return singles_.empty() && crosses_.empty(); }

  /// The view expires at the next call.
  Features add_to(const Features& features);

 private:
  struct StandIn {
    FieldId field;
    std::uint32_t hash;
    float x;
  };

  static StandIn stand_in_for(FieldId field, const Model& model);
  void append(const Features& features, std::size_t begin, std::size_t end,
              std::span<const StandIn> wanted);

  std::vector<StandIn> singles_;
  std::vector<StandIn> crosses_;
  boost::unordered_flat_set<FieldId> present_;
  FeatureStore store_;
};

}  // namespace clickodds
