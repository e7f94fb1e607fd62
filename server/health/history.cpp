#include "server/health/history.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

namespace clickodds {
namespace {

struct KeptFigure {
  const char* key;
  const char* path;  ///< In the stats.
  bool is_count = false;
};

constexpr KeptFigure kept_figures[] = {
    {"received", "/received", true},
    {"learned", "/learned", true},
    {"sampled_out", "/sampled_out", true},
    {"rejected", "/rejected", true},
    {"held", "/held", true},
    {"pending", "/pending", true},
    {"positives", "/positives", true},
    {"predictions", "/predictions", true},
    {"r", "/r"},
    {"calibration", "/recent/calibration"},
    {"normalized_entropy", "/recent/normalized_entropy"},
    {"served_calibration", "/as_served/recent/calibration"},
    {"served_normalized_entropy", "/as_served/recent/normalized_entropy"},
    {"served_mean_p", "/as_served/recent/mean_p"},
    {"click_rate", "/as_served/recent/click_rate"},
};

}  // namespace

void History::add(const Json& stats, double time) {
  Moment moment{time};
  for (const KeptFigure& figure : kept_figures) {
    moment.figures.push_back(stats.at(Json::json_pointer(figure.path)).get<double>());
  }
  if (coarse_.empty() || time - coarse_.back().time >= coarse_interval) coarse_.push_back(moment);
  fine_.push_back(std::move(moment));
  if (fine_.size() > fine_seconds / fine_interval) fine_.pop_front();
  if (coarse_.size() > coarse_seconds / coarse_interval) coarse_.pop_front();
}

Json History::json(double seconds) const {
  Json samples = Json::array();
  const auto add_sample = [&](const Moment& moment) {
    Json& sample = samples.emplace_back(Json{{"time", moment.time}});
    for (std::size_t i = 0; const auto& [key, path, is_count] : kept_figures) {
      const double figure = moment.figures[i++];
      sample[key] = is_count ? Json(static_cast<std::uint64_t>(figure)) : Json(figure);
    }
  };
  const bool fine = seconds <= fine_seconds;
  for (const Moment& moment : fine ? fine_ : coarse_) {
    if (moment.time >= fine_.back().time - seconds) add_sample(moment);
  }
  if (!fine && !fine_.empty() && fine_.back().time > coarse_.back().time) add_sample(fine_.back());
  return {{"interval_seconds", static_cast<int>(fine ? fine_interval : coarse_interval)},
          {"samples", std::move(samples)}};
}

}  // namespace clickodds
