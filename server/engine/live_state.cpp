#include "server/engine/live_state.hpp"

#include <mutex>

#include "core/base/failure.hpp"

namespace clickodds {

LiveState::LiveState(const Open& open, std::uint64_t ready_after)
    : state_(open([this](const auto& slow) { lock_.run_unlocked(slow); })),
      learner_(state_, {.pause = [this] { lock_.let_readers_in(); },
                        .aside = [this](const auto& slow) { lock_.run_unlocked(slow); }}),
      ready_after_(ready_after) {
  features_ = std::make_shared<FeatureSettings>(state_.model.features());
  state_.names.add_fields_to(fields_);
}

void LiveState::learn(const Batch& batch) {
  const std::scoped_lock lock(lock_);
  batch.names.add_fields_to(fields_);
  learner_.apply(batch);
  if (batch.new_sampling || batch.end_hold) ++orders_;
}

void LiveState::revise(Revision& revision, const std::function<void()>& save) {
  std::shared_ptr features = std::make_shared<const FeatureSettings>(revision.model.features());
  NameSet fields;
  revision.names.add_fields_to(fields);
  const auto swap_events = [&] {
    const std::scoped_lock lock(lock_);
    revision.swap_events(state_);
  };
  swap_events();
  try {
    save();
  } catch (const Failure&) {
    swap_events();
    throw;
  }
  const std::scoped_lock lock(lock_);
  std::swap(state_.model, revision.model);
  std::swap(features_, features);
  std::swap(fields_, fields);
  ++orders_;
}

ServedModel::Head LiveState::head() const {
  const ModelHead& model = state_.model.head;
  return {.version = model.version,
          .r = state_.sampler.r,
          .warm = model.pretrained || model.clicks >= ready_after_};
}

}  // namespace clickodds
