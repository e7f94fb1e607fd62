#include "core/learning/forecaster.hpp"

#include <algorithm>
#include <bit>

namespace clickodds {

const Forecast* Forecaster::of_impression(const Features& features) {
  if (!state_.model.trained()) return nullptr;
  forecast_ = state_.model.weights().forecast(features, *work_);
  forecast_.restarts += level_step();
  return &forecast_;
}

const Forecast* Forecaster::look_back(const ExampleView& view) {
  Model& model = state_.model;
  Past& past = model.past;
  if (past.delay != state_.label_delay) past = {.delay = state_.label_delay};
  if (past.delay.length == 0) {
    if (model.features().training_only.empty()) return nullptr;
    forecast_ = model.weights().forecast(view.features, *work_);
    forecast_.restarts += level_step();
    return &forecast_;
  }
  past.pass(view.example.label() ? 1 : view.example.upstream_r * std::max(view.example.r, 1.0F),
            view.stamp != nullptr ? view.stamp->ts : past.last_time);
  if (past.has_work()) past.catch_up(model.weights(), model.features(), model.trained());
  const WeightCopy* const then = past.known();
  if (then == nullptr) return nullptr;
  const std::uint32_t r = model.thinning();
  if (!view.example.label() && !is_one_in(r, state_.weigher.by_label[0].count)) return nullptr;
  forecast_ = then->weights().forecast(view.features.alone(), *work_);
  forecast_.r = static_cast<float>(r);
  forecast_.restarts += level_step();
  if (!past.has_met_the_feed()) forecast_.restarts = Forecast::no_judge;
  return &forecast_;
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

/// When the early share of an attribution window is learned, the model's level moves, and the
/// forecasts that wait are off by as much. This number changes before that share has moved by an
/// eighth.
std::uint16_t Forecaster::level_step() const {
  const Attribution& attribution = state_.joiner.attribution;
  if (!attribution.on()) return 0;
  // A double's exponent and first three mantissa bits, read together, count those steps.
  return std::bit_cast<std::uint64_t>(attribution.groups[Attribution::first].share) >> 49;
}

bool Forecaster::is_of_these_lanes(const Forecast& forecast) const {
  return forecast.restarts == static_cast<std::uint16_t>(state_.model.head.restarts + level_step());
}

/// The errors on a new campaign come all together, and then stop. Shares that learned from them
/// would go on shrinking p towards the usual rate long after the campaign is known. That is right
/// only where many bids are blind.
bool Forecaster::is_fair_judge(const Forecast& forecast) const {
  constexpr float many = 0.25F;
  return is_of_these_lanes(forecast) &&
         (forecast.blind == 0 || state_.model.head.blind_share > many);
}

void Forecaster::count_click(const Forecast& forecast) {
  constexpr float remembered_clicks = 4000;
  if (!is_of_these_lanes(forecast)) return;
  ModelHead& head = state_.model.head;
  head.blind_share += ((forecast.blind != 0 ? 1.0F : 0.0F) - head.blind_share) /
                      std::min(static_cast<float>(head.clicks + 1), remembered_clicks);
}

}  // namespace clickodds
