#pragma once

#include <memory>

#include "core/health/value_examples.hpp"
#include "core/learning/batch.hpp"
#include "core/learning/state.hpp"
#include "core/model/trainer.hpp"

namespace clickodds {

/// The second half of an event's path: join, score, guard, learn. The one writer of a State.
class Learner {
 public:
  explicit Learner(State& state) : state_(state) {}
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;

  void apply(const Batch& batch);

  /// No more lines will come for now, so the time of the last ones stands.
  void end_input();
  /// Labels every waiting impression now, for a log that is known to hold all of its clicks.
  void close_windows();

 private:
  void take_names(const NameList& names);
  void take_examples(const ExampleList& list, std::span<const DelayChange> delay_changes);
  void release_impressions(bool close_all = false);
  void follow_delays();
  void take_impression(ExampleView view);
  void take_labelled(ExampleView& view);
  void take_later_look(ExampleView& view, Attribution::Look look);
  bool sample(ExampleView& view);
  const Forecast* look_back(const ExampleView& view);
  void judge(const ExampleView& view, const Score& score, bool counts_as_served);
  void set_aside(const ExampleView& view);
  void learn_all(Pool& pool);
  double delays_since_last(const ExampleView& view);
  void learn(const ExampleView& view, const Score& score, const Target& target);

  State& state_;
  Guard::Doubt doubt_ = [this] { return state_.model.shared_doubt(state_.set_aside.some(256)); };
  Forecast forecast_;
  ValueExamples value_examples_;
  Trainer trainer_{state_.model};
  std::unique_ptr<Workspace> bid_work_ = std::make_unique<Workspace>();
};

}  // namespace clickodds
