#pragma once

#include <memory>

#include "core/model/weight_copy.hpp"
#include "core/scoring/served_model.hpp"

namespace clickodds {

/// Builds each version of one model from its updates. One thread feeds it, and any thread may query
/// it. It has two copies of the weights: an update goes into the one that is not in use, which is
/// then swapped in, so queries see whole versions and wait for none.
class FollowedModel : public ServedModel {
 public:
  /// Whether the update starts from nothing, or fits the weights that it has.
  [[nodiscard]] bool takes(const WeightUpdate& update) const {
    return update.features || (spare_ && spare_->takes(update));
  }
  void apply(const WeightUpdate& update);

  /// Lets queries in, if it has a model by now, and says whether it has.
  bool begin_serving();
  /// For a model that has been deleted. It frees the weights.
  void close();

  /// Of the last update, served or not. Only for the thread that feeds it.
  [[nodiscard]] const Version::Head& head() const { return latest_.head; }

 private:
  Version latest_;
  bool serving_ = false;
  std::unique_ptr<WeightCopy> served_;
  std::unique_ptr<WeightCopy> spare_;
};

}  // namespace clickodds
