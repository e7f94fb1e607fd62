#pragma once

#include <vector>

#include "core/learning/state.hpp"

namespace clickodds {

/// Gives a waiting event a value of its own for each field and cross that a model expects, and that
/// the settings which hashed the event did not make. Otherwise they would be learned as absent, and
/// spoil what the model knows of events that really lack them.
class StandIns {
 public:
  StandIns(const State& next, const FeatureSettings& hashed_by);

  [[nodiscard]] bool empty() const { return singles_.empty() && crosses_.empty(); }

  /// The view expires at the next call.
  Features add_to(const Features& features);

 private:
  void append(const Features& features, std::size_t begin, std::size_t end,
              std::span<const FieldId> missing);

  std::vector<FieldId> singles_;
  std::vector<FieldId> crosses_;
  FeatureStore store_;
};

}  // namespace clickodds
