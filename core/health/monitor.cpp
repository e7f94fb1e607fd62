#include "core/health/monitor.hpp"

#include <algorithm>
#include <utility>

#include "core/base/random.hpp"

namespace clickodds {
namespace {

constexpr float period_clicks = 200;
/// Four for each click say all but a fifth as much as all of them.
constexpr float period_negatives = 4 * period_clicks;

}  // namespace

void Monitor::add(const ExampleView& view, std::uint32_t stands_for, std::uint64_t learned_clicks,
                  const NameList& names) {
  const Example& example = view.example;
  const bool label = example.label();
  const double share = example.share();
  pace.add(label, share);
  if (stands_for == 0) return;

  const float weight = example.weight * static_cast<float>(stands_for);
  LabelCounts event{.clicks = weight, .click_rows = 1};
  if (std::exchange(rates.after_click, label) && !label) {
    // A period ends only after a click, so a flush stays with the non-clicks that it belongs to.
    const LabelCounts& all = rates.period.all;
    const bool has_clicks =
        all.click_rows >= (rates.due < period_clicks ? period_clicks : period_clicks / 4);
    if (has_clicks && all.negative_rows >= period_negatives / 2) end_period(learned_clicks, names);
  }
  if (!label) {
    rates.due += pace.odds * share;
    if (!is_one_in(rates.one_in, ++rates.negatives)) return;
    event = {.negatives = static_cast<float>(weight * share * rates.one_in), .negative_rows = 1};
  }
  rates.period.all = rates.period.all.plus(event);
  const auto rows =
      static_cast<std::uint64_t>(rates.period.all.click_rows + rates.period.all.negative_rows);
  rates.slices.add(view.features, event, !view.was_joined(), rows, rates.jumps);
}

void Monitor::end_period(std::uint64_t learned_clicks, const NameList& names) {
  rates.slices.end_period(rates.period, names, rates.jumps);
  rates.step.add(std::exchange(rates.period, {.after_clicks = learned_clicks}), rates.jumps);
  // One period with a stall in it must not thin the sample much.
  constexpr double sparsest = 1 << 20;
  const double wanted = static_cast<double>(std::exchange(rates.negatives, 0)) / period_negatives;
  rates.one_in =
      static_cast<std::uint32_t>(std::clamp(wanted, 1.0, std::min(3.0 * rates.one_in, sparsest)));
  rates.due = 0;
}

void Monitor::follow_hold(Guard::Hold hold, const NameList& names) {
  // The events that led to a hold show a fault of the feed, and not of the model.
  if (!std::exchange(in_hold, hold != Guard::Hold::none)) record.forget_latest();
  rates.step.periods.clear();
  // A stall outlasts a hold that an operator ends, until clicks return.
  constexpr double most_of_a_hold = 100;
  pace.stalled |= hold == Guard::Hold::stall && pace.missing >= most_of_a_hold;

  constexpr std::uint64_t clicks_between_looks = 16;
  if (hold != Guard::Hold::flood) {
    burst.clear();
  } else if (burst.empty() && rates.after_click &&
             static_cast<std::uint64_t>(rates.period.all.click_rows) % clicks_between_looks == 0) {
    burst = rates.slices.burst(rates.period, names);
  }
}

}  // namespace clickodds
