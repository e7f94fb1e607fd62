#pragma once

#include <array>
#include <deque>
#include <functional>
#include <span>

#include "core/learning/learner.hpp"

namespace clickodds {

/// A Learner for each model of a state, and the contests between them. It must be made anew when a
/// model is added or removed.
class Learners {
 public:
  /// Calls `task` for each number below `count`, on any threads, and returns when all are done.
  using Spread =
      std::function<void(std::size_t count, const std::function<void(std::size_t)>& task)>;

  /// Without `spread`, the models learn one after another. The result is the same.
  explicit Learners(State& state, Spread spread = {});

  // Each is the member of Learner, for all models.
  /// Throws Failure for a batch that was made for other models.
  void apply(const Batch& batch) { apply(std::array{&batch}); }
  /// The same for each. A model takes them all in one turn, while its tables are in the cache.
  void apply(std::span<const Batch* const> batches);
  void end_input() { finish_each(&Learner::end_input); }
  void close_windows() { finish_each(&Learner::close_windows); }

 private:
  using JudgedByModel = std::vector<std::vector<Judged>>;

  void finish_each(void (Learner::*finish)());
  void settle_contests(const JudgedByModel& judged);

  std::vector<State*> states_;
  std::deque<Learner> learners_;
  Spread spread_;
};

}  // namespace clickodds
