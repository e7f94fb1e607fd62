#pragma once

#include <deque>
#include <functional>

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
  void apply(const Batch& batch);
  void end_input();
  void close_windows();

 private:
  void settle_contests();

  std::vector<State*> states_;
  std::deque<Learner> learners_;
  Spread spread_;
};

}  // namespace clickodds
