#include "server/health/history.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>

#include "core/base/failure.hpp"
#include "server/reports/stats.hpp"

namespace clickodds {
namespace {

struct KeptFigure {
  const char* key;
  const char* path;  ///< In the stats.
  bool is_count = false;
};

/// A saved history has them in this order, so only append.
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
    {"checkpoint", "/storage/checkpoint", true},
    {"difference", "/comparison/normalized_entropy_difference"},
    {"difference_low", "/comparison/low"},
    {"difference_high", "/comparison/high"},
};

consteval std::size_t place_of_figure(std::string_view key) {
  return std::ranges::find(kept_figures, key, &KeptFigure::key) - std::begin(kept_figures);
}

constexpr std::array mark_names = {"start",    "hold",   "trouble", "recovery", "restart",
                                   "rollback", "change", "jump",    "cross"};

std::string date_text(double unix_seconds) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(static_cast<std::time_t>(unix_seconds)));
}

Json count_json(double count) {
  return count >= 0 && count < 0x1p64 ? Json(static_cast<std::uint64_t>(count)) : Json();
}

double number_or_nan(const Json& json) {
  return json.is_null() ? NAN : json.get<double>();
}

}  // namespace

void History::add(const Json& stats, double time) {
  Moment moment{time};
  for (const KeptFigure& figure : kept_figures)
    moment.figures.push_back(stats.value(Json::json_pointer(figure.path), double{NAN}));
  if (coarse_.empty() || time - coarse_.back().time >= coarse_interval) coarse_.push_back(moment);
  fine_.push_back(std::move(moment));
  while (fine_.size() > fine_seconds / fine_interval) fine_.pop_front();
  while (coarse_.size() > coarse_seconds / coarse_interval) coarse_.pop_front();
}

void History::add(const Marked& mark) {
  constexpr std::size_t kept = 200;  // More could not be told apart on a plot.
  marks_.push_back({mark.time, mark_names[static_cast<std::size_t>(mark.kind)], mark.message,
                    fine_.empty() ? NAN : fine_.back().figures[place_of_figure("checkpoint")]});
  if (marks_.size() <= kept) return;
  // Room is made at the cost of the commonest kind, so that a flood of one hides no other.
  const auto count_of_kind = [&](const Entry& one) {
    return std::ranges::count(marks_, one.kind, &Entry::kind);
  };
  marks_.erase(std::ranges::max_element(marks_, {}, count_of_kind));
}

std::string History::when(std::uint64_t clicks) const {
  const auto is_before = [&](const Moment& moment) {
    return moment.figures[place_of_figure("positives")] <= static_cast<double>(clicks);
  };
  for (const auto* moments : {&fine_, &coarse_}) {
    const auto last = std::find_if(moments->rbegin(), moments->rend(), is_before);
    if (last == moments->rend()) continue;
    const double checkpoint = last->figures[place_of_figure("checkpoint")];
    return fmt::format(
        "at about {}{}", date_text(last->time),
        std::isnan(checkpoint) ? "" : fmt::format(", after checkpoint {}", checkpoint));
  }
  return {};
}

Json History::json(double seconds) const {
  const double earliest = fine_.empty() ? 0 : fine_.back().time - seconds;
  Json samples = Json::array();
  const auto add_sample = [&](const Moment& moment) {
    Json& sample = samples.emplace_back(Json{{"time", moment.time}});
    for (std::size_t i = 0; const auto& [key, path, is_count] : kept_figures) {
      const double figure = moment.figures[i++];
      sample[key] = is_count ? count_json(figure) : Json(figure);
    }
  };
  const bool fine = seconds <= fine_seconds;
  for (const Moment& moment : fine ? fine_ : coarse_) {
    if (moment.time >= earliest) add_sample(moment);
  }
  if (!fine && !fine_.empty() && fine_.back().time > coarse_.back().time) add_sample(fine_.back());

  Json marks = Json::array();
  for (const auto& [time, kind, message, checkpoint] : marks_) {
    if (time < earliest) continue;
    marks.push_back({{"time", time},
                     {"date", date_text(time)},
                     {"kind", kind},
                     {"message", message},
                     {"checkpoint", count_json(checkpoint)}});
  }
  return {{"interval_seconds", static_cast<int>(fine ? fine_interval : coarse_interval)},
          {"samples", std::move(samples)},
          {"marks", std::move(marks)}};
}

std::string History::saved() const {
  Json json = {{"fine", Json::array()}, {"coarse", Json::array()}, {"marks", Json::array()}};
  for (const auto& [time, figures] : fine_) json["fine"].push_back(Json::array({time, figures}));
  for (const auto& [time, figures] : coarse_)
    json["coarse"].push_back(Json::array({time, figures}));
  for (const auto& [time, kind, message, checkpoint] : marks_)
    json["marks"].push_back(Json::array({time, kind, message, checkpoint}));
  return json_text(json);
}

History History::from(const std::string& saved) try {
  const Json json = Json::parse(saved);
  const auto time_in = [](const Json& entry) {
    return std::clamp(entry.at(0).get<double>(), 0.0, 1e11);
  };
  const auto moments_in = [&](const Json& list) {
    std::deque<Moment> moments;
    for (const Json& one : list) {
      Moment& moment = moments.emplace_back(Moment{time_in(one)});
      for (const Json& figure : one.at(1)) moment.figures.push_back(number_or_nan(figure));
      moment.figures.resize(std::size(kept_figures), NAN);
    }
    return moments;
  };
  History history;
  history.fine_ = moments_in(json.at("fine"));
  history.coarse_ = moments_in(json.at("coarse"));
  for (const Json& one : json.at("marks"))
    history.marks_.push_back({time_in(one), one.at(1), one.at(2), number_or_nan(one.at(3))});
  return history;
} catch (const Json::exception& error) {
  throw Failure("it is damaged: {}", error.what());
}

}  // namespace clickodds
