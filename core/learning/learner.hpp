#pragma once

#include <vector>

#include "core/health/value_examples.hpp"
#include "core/learning/batch.hpp"
#include "core/learning/forecaster.hpp"
#include "core/learning/gate.hpp"
#include "core/learning/scorekeeper.hpp"
#include "core/learning/state.hpp"
#include "core/model/trainer.hpp"

namespace clickodds {

/// The second half of an event's path: join, score, guard, learn. The one writer of a State.
/// It is aligned to keep off the cache lines that other threads write.
class alignas(128) Learner {
 public:
  explicit Learner(State& state, bool in_contest = false)
      : state_(state), scorekeeper_(state, in_contest) {}
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;

  void apply(const Batch& batch) { apply(batch, batch.examples.features); }
  /// For a named model's batch, whose features may be in another's.
  void apply(const Batch& batch, const FeatureStore& features);

  /// No more lines will come for now, so the time of the last ones stands.
  void end_input();
  /// Labels every waiting impression now, for a log that is known to hold all of its clicks.
  void close_windows();

  /// In a contest, the events that it has judged since the last call.
  std::vector<Judged> take_judged() { return scorekeeper_.take_judged(); }

 private:
  void take_names(const NameList& names);
  void take_examples(const Batch& batch, const FeatureStore& features);
  void release_impressions(bool close_all = false);
  void follow_delays();
  void take_labelled(ExampleView& view);
  void take_later_look(ExampleView& view, Attribution::Look look);
  void allow_for_age(ExampleView& view, const Score& score);
  bool sample(ExampleView& view);
  void learn_all(Pool& pool);
  double delays_since_last(const ExampleView& view);
  void learn(const ExampleView& view, const Score& score, const Target& target);

  State& state_;
  Forecaster forecaster_{state_};
  Scorekeeper scorekeeper_;
  Gate gate_{state_};
  Trainer trainer_{state_.model};
  bool has_applied_ = false;  ///< Until then, the trainer has met none of the state's names.
  ValueExamples value_examples_;
};

}  // namespace clickodds
