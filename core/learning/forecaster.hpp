#pragma once

#include <memory>
#include <optional>

#include "core/learning/state.hpp"

namespace clickodds {

/// Works out what a model told the bid for an event, before it could have known the label. A
/// forecast expires at the next call.
class Forecaster {
 public:
  explicit Forecaster(State& state) : state_(state) {}

  /// An impression is scored as it arrives. Null while the model knows nothing.
  const Forecast* of_impression(const Features& features);

  /// Most conditional impressions are never learned. So one is scored only as it leaves the queue,
  /// by a copy of the model as it was when the impression came. Null if that knew nothing.
  /// Call it also for one that has a forecast, which it keeps, since that moves the copy on.
  const Forecast* of_conditional(const ExampleView& view);

  /// What the model said of a labelled event a label delay ago. Null if its score now says the
  /// same, if the model knew nothing then, or if the event is not among those that are judged. Call
  /// it for each, since that is what moves the late copy on.
  const Forecast* look_back(const ExampleView& view);

  /// Few of the late copy's slots are in any cache, so they start to load some events before
  /// `look_back` is likely to want them. `next` is the place after the event in hand.
  void prefetch_late_copy(const ExampleList& list, const FeatureStore& features,
                          const ExampleList::Cursor& next) const;

  /// By the weights of a label delay ago. Empty while those cannot stand for the model.
  std::optional<float> logit_of_probe(const Features& features);

  /// Whether the forecast may teach the shares of the lanes.
  [[nodiscard]] bool is_fair_judge(const Forecast& forecast) const;
  /// Call for each click that is learned with a forecast, to follow how many were blind.
  void count_click(const Forecast& forecast);

 private:
  const Forecast* forecast_by(const Weights& weights, const Features& features);
  const WeightCopy* catch_up(Past& past) const;
  [[nodiscard]] Weights present() const;
  [[nodiscard]] std::uint16_t era() const;

  State& state_;
  Forecast forecast_;
  std::unique_ptr<Workspace> work_ = std::make_unique<Workspace>();
};

}  // namespace clickodds
