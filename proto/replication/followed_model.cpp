#include "proto/replication/followed_model.hpp"

namespace clickodds {

void FollowedModel::apply(const WeightUpdate& update) {
  const auto update_spare = [&] {
    if (!spare_) spare_ = std::make_unique<WeightCopy>(*update.features);
    spare_->apply(update);
  };
  update_spare();
  std::swap(served_, spare_);
  if (update.features && (!latest_.features || *latest_.features != *update.features))
    latest_.features = std::make_shared<FeatureSettings>(*update.features);
  if (update.fields && *latest_.fields != *update.fields)
    latest_.fields = std::make_shared<NameSet>(*update.fields);
  latest_.weights = served_->weights();
  latest_.head = {update.version, update.r, update.warm};
  latest_.time = update.time;
  if (serving_) publish(latest_);
  update_spare();
}

bool FollowedModel::begin_serving() {
  if (!serving_ && latest_.features) publish(latest_);
  return serving_ = latest_.features != nullptr;
}

void FollowedModel::close() {
  publish({});
  served_.reset();
  spare_.reset();
}

}  // namespace clickodds
