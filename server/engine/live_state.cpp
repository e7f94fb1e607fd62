#include "server/engine/live_state.hpp"

#include <mutex>

namespace clickodds {

LiveState::LiveState(const Open& open, std::uint64_t ready_after)
    : state_(open([this](const auto& slow) { lock_.run_unlocked(slow); })),
      learner_(state_, {.pause = [this] { lock_.let_readers_in(); },
                        .aside = [this](const auto& slow) { lock_.run_unlocked(slow); }}),
      ready_after_(ready_after) {
  features_ = std::make_shared<FeatureSettings>(state_.model.features());
  note_fields(state_.names);
}

void LiveState::learn(const Batch& batch) {
  const std::scoped_lock lock(lock_);
  note_fields(batch.names);
  learner_.apply(batch);
  if (batch.new_sampling || batch.end_hold) ++orders_;
}

void LiveState::swap_model(Model& model) {
  std::shared_ptr features = std::make_shared<const FeatureSettings>(model.features());
  const std::scoped_lock lock(lock_);
  std::swap(state_.model, model);
  std::swap(features_, features);
  ++orders_;
}

ServedModel::Head LiveState::head() const {
  const ModelHead& model = state_.model.head;
  return {.version = model.version,
          .r = state_.sampler.r,
          .warm = model.pretrained || model.clicks >= ready_after_};
}

void LiveState::note_fields(const NameList& names) {
  names.for_each([&](const NameList::Name& name) {
    if (!name.is_cross && !fields_.contains(name.field)) fields_.emplace(name.field);
  });
}

}  // namespace clickodds
