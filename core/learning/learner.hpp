#pragma once

#include <memory>
#include <utility>

#include "core/health/value_examples.hpp"
#include "core/learning/batch.hpp"
#include "core/learning/state.hpp"
#include "core/model/trainer.hpp"

namespace clickodds {

/// The second half of an event's path: join, score, guard, learn. The one writer of a State.
/// It is aligned to keep off the cache lines that other threads write.
class alignas(128) Learner {
 public:
  explicit Learner(State& state, bool in_contest = false)
      : state_(state), in_contest_(in_contest) {}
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
  std::vector<Judged> take_judged() { return std::exchange(judged_, {}); }

 private:
  void take_names(const NameList& names);
  void take_examples(const Batch& batch, const FeatureStore& features);
  void take_probe(const ExampleView& view, const Probe& probe);
  void note_judged(const Example& example, std::uint64_t key, float z, float r);
  void release_impressions(bool close_all = false);
  void follow_delays();
  void take_impression(ExampleView& view);
  void take_labelled(ExampleView& view);
  void take_later_look(ExampleView& view, Attribution::Look look);
  void await_first_clicks(ExampleView view, Guard::Ruling ruling);
  void allow_for_age(ExampleView& view, const Score& score);
  bool sample(ExampleView& view);
  const Forecast* look_back(const ExampleView& view);
  void prefetch_late_copy(const ExampleList& list, const FeatureStore& features,
                          const ExampleList::Cursor& next) const;
  [[nodiscard]] std::uint32_t share_of_figures(const ExampleView& view) const;
  void judge(const ExampleView& view, const Score& score, std::uint32_t stands_for,
             bool counts_as_served);
  void set_aside(const ExampleView& view);
  void learn_all(Pool& pool);
  double delays_since_last(const ExampleView& view);
  void learn(const ExampleView& view, const Score& score, const Target& target);

  State& state_;
  bool in_contest_;
  std::vector<Judged> judged_;
  Guard::Doubt doubt_ = [this] { return state_.model.shared_doubt(state_.set_aside.some(256)); };
  Forecast forecast_;
  ValueExamples value_examples_;
  Trainer trainer_{state_.model};
  std::unique_ptr<Workspace> bid_work_ = std::make_unique<Workspace>();
};

}  // namespace clickodds
