#include "core/learning/learners.hpp"

#include "core/base/failure.hpp"

namespace clickodds {

Learners::Learners(State& state, Spread spread)
    : states_(state.models()), spread_(std::move(spread)) {
  for (State* model : states_)
    learners_.emplace_back(*model, state.is_in_contest(model->role.name));
}

void Learners::apply(std::span<const Batch* const> batches) {
  constexpr std::size_t worth_a_thread = 32 << 10;
  std::size_t bytes = 0;
  for (const Batch* batch : batches) {
    bytes += batch->bytes();
    if (batch->named.size() + 1 == learners_.size()) continue;
    throw Failure("a batch is for {} models, and there are {}", batch->named.size() + 1,
                  learners_.size());
  }
  std::vector<JudgedByModel> judged(batches.size(), JudgedByModel(learners_.size()));
  const auto learn = [&](std::size_t model) {
    for (std::size_t i = 0; i < batches.size(); ++i) {
      learners_[model].apply(batches[i]->of_model(model), batches[i]->features_of(model));
      judged[i][model] = learners_[model].take_judged();
    }
  };
  if (spread_ && learners_.size() > 1 && bytes >= worth_a_thread) {
    spread_(learners_.size(), learn);
  } else {
    for (std::size_t model = 0; model < learners_.size(); ++model) learn(model);
  }
  for (const JudgedByModel& of_batch : judged) settle_contests(of_batch);
}

void Learners::finish_each(void (Learner::*finish)()) {
  JudgedByModel judged;
  for (Learner& learner : learners_) {
    (learner.*finish)();
    judged.push_back(learner.take_judged());
  }
  settle_contests(judged);
}

void Learners::settle_contests(const JudgedByModel& judged) {
  for (std::size_t copy = 1; copy < states_.size(); ++copy) {
    for (std::size_t origin = 0; origin < copy; ++origin) {
      if (states_[copy]->role.from == states_[origin]->role.name)
        states_[copy]->contest.add(judged[copy], judged[origin]);
    }
  }
}

}  // namespace clickodds
