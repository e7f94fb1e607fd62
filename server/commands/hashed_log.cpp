#include "server/commands/hashed_log.hpp"

#include <algorithm>
#include <ctime>

#include "core/base/failure.hpp"
#include "core/base/logistic.hpp"
#include "core/learning/learner.hpp"

namespace clickodds {

double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

HashedLog::HashedLog(ModelOptions options, std::function<void(const Notice&)> warn)
    : options_(std::move(options)),
      warn_(std::move(warn)),
      batcher_(open_state(options_), {.batch_bytes = 64 << 10,
                                      .deliver = [this](const Batch& batch) { keep(batch); },
                                      .warn = warn_}) {}

Verdict HashedLog::add(const Event& event) {
  Verdict verdict = batcher_.add(source_, [&](Event& decoded, std::size_t /*skim_bytes*/) {
    decoded = event;
    return Verdict{};
  });
  batcher_.flush_if_full({});
  return verdict;
}

void HashedLog::close() {
  batcher_.flush({});
  batcher_.take_notices(/*ended=*/true);
}

void HashedLog::keep(const Batch& batch) {
  file_.append(batch.examples);
  events_ += batch.examples.examples.size();
  clicks_ += std::ranges::count_if(batch.examples.examples, &Example::label);
  batch.names.for_each_given([&](const NameList::Name& name) {
    if (!name.is_cross && !fields_.contains(name.field)) fields_.emplace(name.field);
  });
}

SweepTrial HashedLog::learn(double r, std::uint64_t seed, const Judge& judge) {
  State state = open_state(options_);
  state.sampler.configure({.r = r, .seed = seed});
  // Pages are zeroed when first written, which is no part of the time that r saves.
  constexpr std::size_t slots_per_page = 4096 / sizeof(Slot);
  for (std::size_t i = 0; i < state.model.slots().size(); i += slots_per_page) {
    state.model.put_slot(i, Slot{});
  }

  Sampler sampler = state.sampler;
  Learner learner(state);
  const auto work = std::make_unique<Workspace>();
  Quality quality;
  Batch batch;
  double seconds = 0;
  std::uint64_t seen = 0;
  // A batch adds to the delay, so it is only long enough for timing it to cost little.
  const std::uint64_t batch_events =
      state.label_delay.length == 0 ? 1 : std::clamp<std::uint64_t>(events_ / 1000, 1, 256);
  file_.for_each([&](ExampleView view) {
    Example& example = view.example;
    if (seen++ >= events_ / 2) {
      const Past& past = state.model.past;
      const WeightCopy* const then = past.copy ? past.known() : nullptr;
      too_short_ |= then == nullptr && state.label_delay.length > 0;
      const Weights served = then != nullptr ? then->weights() : state.model.weights();
      const double z = served.forecast(view.features, *work).z;
      const double weight = double{example.weight} * (example.label() ? 1 : example.upstream_r);
      quality.add(z, sigmoid(z), example.label(), weight);
      if (judge) judge(z, example.label(), weight);
    }
    example.r = static_cast<float>(r);
    if (sampler.keep(example.label(), r)) batch.examples.add(view);
    if (seen % batch_events != 0 && seen != events_) return;
    const double start = cpu_seconds();
    learner.apply(batch);
    seconds += cpu_seconds() - start;
    batch.clear();
  });
  const QualitySummary summary = quality.summary();
  if (std::isnan(summary.normalized_entropy)) {
    throw Failure("the second half of the input must have both clicks and non-clicks");
  }
  return {static_cast<double>(state.counts.learned), summary.normalized_entropy,
          summary.calibration, seconds};
}

}  // namespace clickodds
