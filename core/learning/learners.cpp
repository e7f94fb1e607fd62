#include "core/learning/learners.hpp"

#include "core/base/failure.hpp"

namespace clickodds {

Learners::Learners(State& state, Spread spread)
    : states_(state.models()), spread_(std::move(spread)) {
  for (State* model : states_)
    learners_.emplace_back(*model, state.is_in_contest(model->role.name));
}

void Learners::apply(const Batch& batch) {
  constexpr std::size_t worth_a_thread = 32 << 10;
  if (batch.named.size() + 1 != learners_.size())
    throw Failure("a batch is for {} models, and there are {}", batch.named.size() + 1,
                  learners_.size());
  const auto learn = [&](std::size_t i) { learners_[i].apply(batch.of_model(i)); };
  if (spread_ && learners_.size() > 1 && batch.bytes() >= worth_a_thread) {
    spread_(learners_.size(), learn);
  } else {
    for (std::size_t i = 0; i < learners_.size(); ++i) learn(i);
  }
  settle_contests();
}

void Learners::end_input() {
  for (Learner& learner : learners_) learner.end_input();
  settle_contests();
}

void Learners::close_windows() {
  for (Learner& learner : learners_) learner.close_windows();
  settle_contests();
}

void Learners::settle_contests() {
  for (std::size_t copy = 1; copy < states_.size(); ++copy) {
    for (std::size_t origin = 0; origin < copy; ++origin) {
      if (states_[copy]->role.from != states_[origin]->role.name) continue;
      states_[copy]->contest.add(learners_[copy].judged(), learners_[origin].judged());
    }
  }
  for (Learner& learner : learners_) learner.judged().clear();
}

}  // namespace clickodds
