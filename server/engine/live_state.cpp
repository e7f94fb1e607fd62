#include "server/engine/live_state.hpp"

#include "core/base/failure.hpp"

namespace clickodds {

LiveState::LiveState(State state, std::uint64_t ready_after)
    : state_(std::move(state)), ready_after_(ready_after) {
  adopt_models();
}

void LiveState::adopt_models() {
  state_.remember_outcomes();
  std::vector<Roster<LiveModel>::Entry> next;
  for (State& other : state_.named) {
    std::shared_ptr<LiveModel> model = roster_.find(other.role.name);
    if (model) {
      model->adopt_model();
    } else {
      model = std::make_shared<LiveModel>(other, ready_after_);
    }
    next.push_back({other.role.name, std::move(model)});
  }
  roster_.replace(next);
  for (const auto& [name, model] : std::exchange(named_, std::move(next))) {
    if (state_.find(name) == nullptr) model->close();
  }
  learners_.emplace(state_, std::bind_front(&Crew::run, &crew_));
}

void LiveState::learn(std::span<const Batch* const> batches) {
  for (const Batch* batch : batches) {
    std::size_t number = 0;
    for_each_model([&](LiveModel& model) {
      const Batch& own = batch->of_model(number++);
      model.note_names(own.names);
      if (own.new_sampling || own.end_hold) ++orders_;
    });
  }
  learners_->apply(batches);
}

void LiveState::rest() {
  if (!std::exchange(resting_, true)) for_each_model(std::mem_fn(&LiveModel::rest));
}

void LiveState::resume() {
  if (std::exchange(resting_, false)) for_each_model(std::mem_fn(&LiveModel::resume));
}

bool LiveState::awaited() const {
  bool any = false;
  for_each_model([&](const LiveModel& model) { any |= model.awaited(); });
  return any && !resting_;
}

void LiveState::amend(const Amendment& amendment, const std::function<void()>& save) {
  const auto small_parts = [](State& model) {
    return std::tie(model.counts, model.role, model.contest, model.model.head.version);
  };
  std::vector<std::tuple<Counts, ModelRole, Contest, std::uint64_t>> before;
  for (State* model : state_.models()) before.emplace_back(small_parts(*model));

  resume();
  amendment.apply(state_);
  try {
    save();
  } catch (const Failure&) {
    amendment.undo(state_);
    for (std::size_t i = 0; State* model : state_.models()) small_parts(*model) = before[i++];
    rest();
    throw;
  }
  ++orders_;
  resting_ = true;
  first_->adopt_model();
  adopt_models();
}

WeightUpdate LiveState::next_update(Followers followers) {
  WeightUpdate update = first_->next_update(followers);
  for (const auto& [name, model] : named_) {
    if (update.features) model->forget(followers);
    update.named.emplace_back(model->next_update(followers)).name = name;
  }
  return update;
}

}  // namespace clickodds
