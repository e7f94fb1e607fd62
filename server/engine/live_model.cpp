#include "server/engine/live_model.hpp"

#include <algorithm>

#include "server/io/thread.hpp"

namespace clickodds {

LiveModel::LiveModel(State& state, std::uint64_t ready_after)
    : state_(state), ready_after_(ready_after) {
  adopt_model();
}

void LiveModel::adopt_model() {
  const auto fields = std::make_shared<NameSet>();
  state_.names.add_fields_to(*fields);
  version_.fields = fields;
  version_.features = std::make_shared<FeatureSettings>(state_.model.features());
  state_.model.unpublished = {};
  rest();
  copy_.reset();
}

void LiveModel::close() {
  publish({});
  copy_.reset();
  lacked_ = {};
}

void LiveModel::note_names(const NameList& names) {
  names.for_each_given([&](const NameList::Name& name) {
    if (name.is_cross || version_.fields->contains(name.field)) return;
    const auto fields = std::make_shared<NameSet>(*version_.fields);
    names.add_fields_to(*fields);
    version_.fields = fields;
  });
}

void LiveModel::rest() {
  Model& model = state_.model;
  version_.weights = model.weights();
  version_.head = {.version = model.head.version,
                   .r = state_.sampler.r,
                   .warm = model.head.pretrained || model.head.clicks >= ready_after_};
  version_.time = unix_time();
  version_.has_table = true;
  publish(version_);
  figures_.publish([this](Figures& next) { next.take(state_); });

  stale_ = model.unpublished.kept() ? std::optional(model.unpublished.slots()) : std::nullopt;
  for (Lacked& lacked : lacked_) {
    if (stale_) {
      lacked.changes.note(*stale_, 0);
    } else {
      lacked.changes = {};
    }
  }
}

void LiveModel::resume() {
  Model& model = state_.model;
  const Weights weights = model.weights();
  const bool wanted = queried();
  if (!copy_ || (copy_has_table_ && !stale_)) {
    copy_.emplace(model.features());
    copy_has_table_ = false;
  }
  if (wanted && !copy_has_table_) stale_ = differing_slots(weights);
  copy_->take(weights, wanted ? *stale_ : std::span<const std::uint32_t>());
  version_.weights = copy_->weights();
  version_.has_table = copy_has_table_ = wanted;
  publish(version_);

  const auto is_kept = [](const Lacked& lacked) { return lacked.changes.kept(); };
  if (wanted || std::ranges::any_of(lacked_, is_kept)) {
    model.unpublished.restart(weights.slots.size());
  } else {
    model.unpublished = {};
  }
}

WeightUpdate LiveModel::next_update(Followers followers) {
  Lacked& lacked = lacked_[static_cast<std::size_t>(followers)];
  const auto [number, r, warm] = version_.head;
  // A follower that has declined this model while it was cold needs all of it.
  if (std::exchange(lacked.warm, warm) != warm) lacked.changes = {};
  WeightUpdate update = take_update(version_.weights, *version_.features, lacked.changes);
  update.time = unix_time();
  update.version = number;
  update.r = r;
  update.warm = warm;
  if (std::exchange(lacked.fields, version_.fields) != version_.fields || update.features)
    update.fields = *version_.fields;
  return update;
}

}  // namespace clickodds
