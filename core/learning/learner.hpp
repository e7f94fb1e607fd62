#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include "core/learning/batch.hpp"
#include "core/learning/state.hpp"

namespace clickodds {

/// The second half of an event's path: join, guard, score, learn. The one writer of a State.
class Learner {
 public:
  /// `pause` is called every few microseconds of work, at points where the state is fit to read.
  explicit Learner(
      State& state, std::function<void()> pause = [] {})
      : state_(state), pause_(std::move(pause)) {}

  void apply(const Batch& batch);

  /// Labels every waiting impression now, for a log that is known to hold all of its clicks.
  void close_windows();

 private:
  void take_examples(const Batch& batch);
  void release_impressions(const Batch& batch);
  void take_labelled(ExampleView& view);
  void learn(const ExampleView& view, const Score& score);
  void set_aside(const ExampleView& view);
  void learn_set_aside();
  void count_work(const Features& features);

  State& state_;
  std::function<void()> pause_;
  std::size_t work_ = 0;
};

}  // namespace clickodds
