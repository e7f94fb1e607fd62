#include "server/engine/live_state.hpp"

#include <algorithm>

#include "core/base/failure.hpp"
#include "server/io/thread.hpp"

namespace clickodds {

LiveState::LiveState(State state, std::uint64_t ready_after)
    : state_(std::move(state)), ready_after_(ready_after) {
  adopt_model();
}

void LiveState::adopt_model() {
  const auto fields = std::make_shared<NameSet>();
  state_.names.add_fields_to(*fields);
  version_.fields = fields;
  version_.features = std::make_shared<FeatureSettings>(state_.model.features());
  state_.model.unpublished = {};
  rest();
  copy_.reset();
}

void LiveState::learn(const Batch& batch) {
  batch.names.for_each_given([&](const NameList::Name& name) {
    if (name.is_cross || version_.fields->contains(name.field)) return;
    const auto fields = std::make_shared<NameSet>(*version_.fields);
    batch.names.add_fields_to(*fields);
    version_.fields = fields;
  });
  learner_.apply(batch);
  if (batch.new_sampling || batch.end_hold) ++orders_;
}

void LiveState::rest() {
  if (std::exchange(resting_, true)) return;
  const Model& model = state_.model;
  version_.weights = model.weights();
  version_.head = head();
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

void LiveState::resume() {
  if (!std::exchange(resting_, false)) return;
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

void LiveState::revise(Revision& revision, const std::function<void()>& save) {
  revision.swap_events(state_);
  try {
    save();
  } catch (const Failure&) {
    revision.swap_events(state_);
    throw;
  }
  resume();
  std::swap(state_.model, revision.model);
  ++orders_;
  adopt_model();
}

WeightUpdate LiveState::next_update(Followers followers) {
  Lacked& lacked = lacked_[followers];
  const auto [number, r, warm] = version_.head;
  WeightUpdate update = take_update(version_.weights, *version_.features, lacked.changes);
  update.time = unix_time();
  update.version = number;
  update.r = r;
  update.warm = warm;
  if (std::exchange(lacked.fields, version_.fields) != version_.fields || update.features)
    update.fields = *version_.fields;
  return update;
}

Version::Head LiveState::head() const {
  const ModelHead& model = state_.model.head;
  return {.version = model.version,
          .r = state_.sampler.r,
          .warm = model.pretrained || model.clicks >= ready_after_};
}

}  // namespace clickodds
