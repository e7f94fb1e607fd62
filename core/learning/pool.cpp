#include "core/learning/pool.hpp"

#include <algorithm>
#include <utility>

namespace clickodds {
namespace {

float heavier(float weight, double factor) {
  return static_cast<float>(std::min(weight * factor, max_multiplier));
}

}  // namespace

void Pool::add(ExampleView view) {
  const double one_in = thinning[view.example.label() ? 1 : 0];
  if (one_in > 1 && random.uniform() * one_in >= 1) return;
  view.example.weight = heavier(view.example.weight, one_in);
  view.stamp = nullptr;
  view.note = {};
  lines += view.example.lines();
  list.add(view);
}

void Pool::take_all(Pool& other) {
  for (ExampleList::Cursor at; other.list.has(at);) list.add(other.list.next(at));
  lines += other.lines;
  other.clear();
}

void Pool::halve() {
  const bool label =
      2 * std::ranges::count_if(list.examples, &Example::label) > std::ssize(list.examples);
  thinning[label ? 1 : 0] *= 2;
  const ExampleList all = std::exchange(list, {});
  lines = 0;
  for (ExampleList::Cursor at; all.has(at);) {
    ExampleView view = all.next(at);
    if (view.example.label() == label) {
      if (random.uniform() < 0.5) continue;
      view.example.weight = heavier(view.example.weight, 2);
    }
    lines += view.example.lines();
    list.add(view);
  }
}

// Fisher and Yates's shuffle. That of <algorithm> differs from one standard library to the next.
std::vector<ExampleList::Cursor> Pool::shuffled() {
  std::vector<ExampleList::Cursor> order;
  order.reserve(size());
  for (ExampleList::Cursor at; list.has(at); list.next(at)) {
    order.push_back(at);
    std::swap(order.back(), order[random.next() % order.size()]);
  }
  return order;
}

std::vector<Features> Pool::some(std::size_t count) const {
  const std::size_t step = size() / count + 1;
  std::vector<Features> features;
  for (ExampleList::Cursor at; list.has(at);) {
    const ExampleView view = list.next(at);
    if (at.example % step == 0) features.push_back(view.features);
  }
  return features;
}

}  // namespace clickodds
