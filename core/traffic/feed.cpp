#include "core/traffic/feed.hpp"

#include <cmath>
#include <utility>

namespace clickodds {

double Feed::next(Event& event) {
  if (settings_.counted != 0) return next_counted(event);
  const double p = settings_.flush != 0 ? next_flushed(event) : generator_.next(event);
  if (settings_.weighted) {
    if (event.kind == EventKind::negative) event.weight = event.upstream_r.value_or(1);
    event.upstream_r.reset();
  }
  return p;
}

double Feed::next_counted(Event& event) {
  const bool has_click_row_gone = non_clicks_ > 0;
  const Generator::Place place = generator_.place;
  const double p = generator_.next(event);
  double clicks = 0;
  if (!has_click_row_gone) {
    // The gaps between clicks are geometric.
    const auto gap = [&] {
      return 1 + std::floor(std::log1p(-random_.uniform()) / std::log1p(-p));
    };
    double at = 0;
    while ((at += gap()) <= static_cast<double>(settings_.counted)) ++clicks;
    non_clicks_ = static_cast<double>(settings_.counted) - clicks;
  }
  event.kind = clicks > 0 ? EventKind::positive : EventKind::negative;
  event.weight = clicks > 0 ? clicks : std::exchange(non_clicks_, 0);
  if (non_clicks_ > 0) generator_.place = place;
  return p;
}

double Feed::next_flushed(Event& event) {
  while (!flushing_) {
    const Generator::Place place = generator_.place;
    const double p = generator_.next(event);
    if (event.kind == EventKind::negative) return p;
    kept_back_.push_back(place);
    flushing_ = kept_back_.size() == settings_.flush;
  }
  const Generator::Place now = std::exchange(generator_.place, kept_back_.front());
  const double p = generator_.next(event);
  generator_.place = now;
  kept_back_.pop_front();
  flushing_ = !kept_back_.empty();
  return p;
}

}  // namespace clickodds
