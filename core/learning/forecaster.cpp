#include "core/learning/forecaster.hpp"

#include <algorithm>
#include <bit>

namespace clickodds {

const Forecast* Forecaster::of_impression(const Features& features) {
  return state_.model.trained() ? forecast_by(present(), features) : nullptr;
}

/// Impressions leave in the order that they came, so their queue is the delay.
const Forecast* Forecaster::of_conditional(const ExampleView& view) {
  constexpr double shortest = 256;  // Each update of the copy costs as much as many events.
  const ImpressionQueue& queue = state_.joiner.waiting;
  Past& past = state_.model.at_arrival;
  const auto released = static_cast<double>(queue.released);
  if (released < past.now) past = {};  // The model has come from another stream.
  past.now = released;
  past.delay.length = std::max(static_cast<double>(queue.size()), shortest);
  const WeightCopy* const then = catch_up(past);
  if (then == nullptr || view.forecast != nullptr) return view.forecast;
  const Weights weights = then->weights();
  weights.prefetch(view.features);
  return forecast_by(weights, view.features.alone());
}

const Forecast* Forecaster::look_back(const ExampleView& view) {
  Model& model = state_.model;
  Past& past = model.past;
  if (past.delay != state_.label_delay) past = {.delay = state_.label_delay};
  if (past.delay.length == 0)
    return model.features().training_only.empty() ? nullptr : forecast_by(present(), view.features);
  past.pass(view.example.label() ? 1 : view.example.upstream_r * std::max(view.example.r, 1.0F),
            view.stamp != nullptr ? view.stamp->ts : past.last_time);
  const WeightCopy* const then = catch_up(past);
  if (then == nullptr) return nullptr;
  const std::uint32_t r = model.thinning();
  if (!view.example.label() && !is_one_in(r, state_.weigher.by_label[0].count)) return nullptr;
  forecast_by(then->weights(), view.features.alone());
  forecast_.r = static_cast<float>(r);
  if (!past.has_met_the_feed()) forecast_.era = Forecast::no_judge;
  return &forecast_;
}

const Forecast* Forecaster::forecast_by(const Weights& weights, const Features& features) {
  return &(forecast_ = weights.forecast(features, *work_));
}

/// Null while the copy knows nothing.
const WeightCopy* Forecaster::catch_up(Past& past) const {
  if (past.has_work()) past.catch_up(present(), state_.model.features(), state_.model.trained());
  return past.known();
}

/// The model's weights. They carry its era into each forecast, also through a late copy.
Weights Forecaster::present() const {
  Weights weights = state_.model.weights();
  weights.restarts = era();
  return weights;
}

void Forecaster::prefetch_late_copy(const ExampleList& list, const FeatureStore& features,
                                    const ExampleList::Cursor& next) const {
  constexpr std::size_t lead = 3;
  const std::size_t later = next.example + lead - 1;
  if (later >= list.examples.size() || !state_.model.past.copy) return;
  const auto r = static_cast<std::uint32_t>(forecast_.r);
  if (!list.examples[later].label() && !is_one_in(r, state_.weigher.by_label[0].count + lead))
    return;
  std::size_t first = next.hash;
  for (std::size_t i = next.example; i < later; ++i) first += list.examples[i].size;
  state_.model.past.copy->weights().prefetch(
      {std::span(features.hashes).subspan(first, list.examples[later].size)});
}

std::optional<float> Forecaster::logit_of_probe(const Features& features) {
  const Model& model = state_.model;
  const Past& past = model.past;
  const bool is_late = state_.label_delay.length > 0;
  if (is_late ? !past.copy || past.known() == nullptr || !past.has_met_the_feed()
              : !model.trained())
    return std::nullopt;
  const Weights served = is_late ? past.known()->weights() : model.weights();
  served.prefetch(features);
  return served.forecast(features.alone(), *work_).z;
}

/// It changes when the lanes come to mean something else: at a fresh start, and before the early
/// share of an attribution window, which moves the model's level, has moved by an eighth.
std::uint16_t Forecaster::era() const {
  const Attribution& attribution = state_.joiner.attribution;
  const double early_share = attribution.on() ? attribution.groups[Attribution::first].share : 0;
  // A double's exponent and first three mantissa bits, read together, count those eighths.
  return state_.model.head.restarts + (std::bit_cast<std::uint64_t>(early_share) >> 49);
}

/// The errors on a new campaign come all together, and then stop. Shares that learned from them
/// would go on shrinking p towards the usual rate long after the campaign is known. That is right
/// only where many bids are blind.
bool Forecaster::is_fair_judge(const Forecast& forecast) const {
  constexpr float many = 0.25F;
  return forecast.era == era() && (forecast.blind == 0 || state_.model.head.blind_share > many);
}

void Forecaster::count_click(const Forecast& forecast) {
  constexpr float remembered_clicks = 4000;
  if (forecast.era != era()) return;
  ModelHead& head = state_.model.head;
  head.blind_share += ((forecast.blind != 0 ? 1.0F : 0.0F) - head.blind_share) /
                      std::min(static_cast<float>(head.clicks + 1), remembered_clicks);
}

}  // namespace clickodds
