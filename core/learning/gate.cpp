#include "core/learning/gate.hpp"

#include <utility>

#include "core/base/logistic.hpp"

namespace clickodds {

Gate::Passage Gate::pass(ExampleView& view, double p, const Target& target) {
  Guard& guard = state_.guard;
  const Target as_sampled = state_.sampler.settings.correction == Correction::weight
                                ? state_.weigher.target_of(view.example, Correction::offset)
                                : target;
  const bool may_be_new = guard.young() && guard.settings.enabled && guard.parked.events == 0;
  const Guard::Ruling ruling = guard.observe(rescale(p, 1 / as_sampled.odds), target.label,
                                             as_sampled.weight / as_sampled.unit, doubt_);
  state_.monitor.follow(guard, state_.names);
  if (may_be_new) await_first_clicks(view, ruling);
  if (ruling == Guard::Ruling::learn && state_.set_aside.size() == 0) return Passage::at_once;

  if (guard.young()) view.forecast = nullptr;  // Sorted labels skewed the model that made it.
  set_aside(view);
  if (ruling == Guard::Ruling::park) state_.parked.take_all(state_.set_aside);
  if (ruling == Guard::Ruling::learn_with_parked) state_.set_aside.take_all(state_.parked);
  return ruling == Guard::Ruling::wait ? Passage::not_yet : Passage::with_set_aside;
}

/// Non-clicks teach next to nothing before the first click. If the first clicks come in a flush,
/// the model would then learn them as if they had come alone. So it parks copies of those
/// non-clicks, to be learned again among the clicks of a flush.
void Gate::await_first_clicks(ExampleView view, Guard::Ruling ruling) {
  constexpr std::size_t most_bytes = Pool::budget_bytes / 16;
  Pool& copies = state_.parked;
  ModelHead& head = state_.model.head;
  if (ruling == Guard::Ruling::wait && copies.size() != 0) {
    state_.set_aside.take_all(copies);
    head.combiner.negatives = 0;
    if (state_.model.is_bayesian()) head.combiner.start_afresh();
  }
  if (view.example.label()) return;
  if (head.clicks > 0 || head.pretrained) return copies.clear();
  view.example.parts |= Example::provisional;
  view.forecast = nullptr;
  copies.add(view);
  if (copies.list.bytes() > most_bytes) copies.halve();
}

void Gate::set_aside(const ExampleView& view) {
  Pool& pool = state_.set_aside;
  Counts& counts = state_.counts;
  std::uint64_t offered = pool.lines + view.example.lines();
  const auto count = [&] {
    counts.sampled_out += std::exchange(offered, pool.lines) - pool.lines;
    counts.set_aside = pool.lines + state_.parked.lines;
  };
  pool.add(view);
  if (pool.list.bytes() + state_.parked.list.bytes() > Pool::budget_bytes) {
    counts.dropped_in_hold += state_.parked.lines;
    state_.parked = {};
    state_.guard.parked = {};
  }
  count();
  if (pool.list.bytes() <= Pool::budget_bytes) return;
  pool.halve();
  count();
}

}  // namespace clickodds
