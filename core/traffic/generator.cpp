#include "core/traffic/generator.hpp"

#include <fmt/format.h>

#include <cmath>
#include <iterator>

#include "core/base/logistic.hpp"

namespace clickodds {
namespace {

/// The pairs of columns that interact. In the `ads` shape: site:ad, ad:device and site:position.
constexpr std::array<std::pair<std::size_t, std::size_t>, 3> interacting = {
    {{0, 1}, {1, 2}, {0, 3}}};
constexpr double interaction_strength = 0.2;
/// In the `pairs` shape: I1:I2, C6:C14, and C2:C5, which has the low rank.
constexpr decltype(interacting) strongly_interacting = {{{0, 1}, {18, 26}, {14, 17}}};
constexpr double strong_interaction = 0.5;
constexpr double campaign_strength = 1.3;
constexpr double daily_swing = 2.5;
constexpr std::size_t ad_column = 1;

constexpr std::array criteo_category_counts = {
    1e3,  500.0, 1e7, 2e6,  300.0, 20.0, 1e4, 600.0, 3.0,  1e5,  5e3, 8e6,   3e3,
    30.0, 1e4,   5e6, 10.0, 5e3,   2e3,  4.0, 7e6,   20.0, 15.0, 3e5, 100.0, 1e5};

/// The bias at which the mean probability is `ctr`, by bisection.
double bias_for(double ctr, const std::vector<double>& logits) {
  std::vector<double> odds_against;
  odds_against.reserve(logits.size());
  for (const double z : logits) odds_against.push_back(std::exp(-z));
  double bias = 0;
  for (int halvings = 1; halvings < 30; ++halvings) {
    const double factor = std::exp(-bias);
    double sum = 0;
    for (const double odds : odds_against) sum += 1 / (1 + odds * factor);
    bias += std::ldexp(sum < ctr * logits.size() ? max_logit : -max_logit, -halvings);
  }
  return bias;
}

}  // namespace

Generator::Generator(const TrafficSettings& settings)
    : place{Random::seeded(settings.seed)}, settings_(settings) {
  if (settings.shape == Shape::ads) {
    add_column("site", 500, 0.5, "site{}.example");
    add_column("ad", 2000, 0.6, "ad{}");
    add_column("device", 0, 0.3, {}, {"phone", "desktop", "tablet", "tv"});
    add_column("position", 0, 0.4, {}, {"top", "feed", "side", "bottom"});
    add_column("country", 0, 0.25, {},
               {"US", "IN", "BR", "DE", "GB", "JP", "FR", "MX", "NG", "ID"});
    add_column("size", 0, 0.2, {}, {"300x250", "320x50", "728x90", "160x600", "970x250"});
    add_column("interest", 0, 0.35, {},
               {"news", "sport", "games", "cars", "travel", "food", "music", "finance", "pets"});
    add_column("hour", 23, 0.15, "{}");
    add_column("city", 5000, 0.15, "city{}");
  } else {
    for (int i = 1; i <= 13; ++i) add_column(fmt::format("I{}", i), 10.0 * i * i, 0.15, "{}");
    for (int i = 1; const double count : criteo_category_counts) {
      add_column(fmt::format("C{}", i++), count, 0.2, {});
    }
  }
  const std::size_t own = columns_.size();
  for (std::size_t i = own; i < settings.fields; ++i) {
    Column more = columns_[i % own];
    more.name += fmt::format("_{}", i / own + 1);
    more.strength /= 2;
    columns_.push_back(std::move(more));
  }
  if (settings.fields != 0) columns_.resize(settings.fields);

  std::vector<double> logits(50'000);
  Random trial = Random::seeded(~settings.world);
  for (double& z : logits) z = draw_logit(trial, 0);
  bias_ = bias_for(settings.ctr, logits);
}

void Generator::add_column(std::string name, double count, double strength,
                           std::string_view pattern, std::vector<std::string_view> words) {
  const double log_count = std::log1p(words.empty() ? count : static_cast<double>(words.size()));
  columns_.push_back({std::move(name), pattern, std::move(words), log_count, strength});
}

/// Nearly a standard normal: the sum of the four quarters of a hash, centred and scaled.
double Generator::weight(std::uint64_t a, std::uint64_t b, std::uint64_t c) const {
  const std::uint64_t bits =
      scramble(scramble(scramble(settings_.world * Random::golden + a + 1) + b) + c);
  double sum = 0;
  for (int shift = 0; shift < 64; shift += 16) sum += static_cast<std::uint16_t>(bits >> shift);
  return (sum / 65'535 - 2) * std::numbers::sqrt3;
}

double Generator::draw_logit(Random& random, std::uint64_t event) {
  double z = 0;
  for (std::size_t i = 0; Column& column : columns_) {
    column.rank = static_cast<std::uint64_t>(std::exp(random.uniform() * column.log_count));
    if (settings_.ad_events != 0 && i == ad_column) {
      constexpr std::uint64_t more_than_any_rank = 10'000;
      const std::uint64_t age = event + scramble(column.rank) % settings_.ad_events;
      column.rank += age / settings_.ad_events * more_than_any_rank;
    }
    if (settings_.day_events != 0 && column.name == "hour")
      column.rank = event % settings_.day_events * 24 / settings_.day_events;
    z += column.strength * weight(i++, column.rank, 0);
  }
  const bool is_strong = settings_.shape == Shape::pairs;
  for (const auto& [a, b] : is_strong ? strongly_interacting : interacting) {
    if (std::max(a, b) >= columns_.size()) continue;
    const auto part = [&, pair = ~(a << 8 | b)](std::uint64_t x, std::uint64_t y) {
      return weight(pair, x, y);
    };
    const std::uint64_t x = columns_[a].rank;
    const std::uint64_t y = columns_[b].rank;
    if (is_strong && a == strongly_interacting.back().first) {
      z += strong_interaction * (part(x, 0) * part(0, y) + part(~x, 0) * part(0, ~y)) /
           std::numbers::sqrt2;
    } else {
      z += (is_strong ? strong_interaction : interaction_strength) * part(x, y);
    }
  }
  if (settings_.price) {
    price_ = std::round(400 * random.uniform()) / 100;
    z += std::log(6.0) / 3 * (price_ - 2);
  }
  return z;
}

void Generator::write_value(Column& column, std::size_t index) {
  column.value.clear();
  const auto out = std::back_inserter(column.value);
  if (!column.words.empty()) {
    column.value = column.words[std::min(column.rank, column.words.size()) - 1];
  } else if (!column.pattern.empty()) {
    fmt::format_to(out, fmt::runtime(column.pattern), column.rank);
  } else {
    fmt::format_to(out, "{:08x}", scramble(column.rank << 16 | index) >> 32);
  }
}

double Generator::next(Event& event) {
  event.clear();
  terms_.clear();
  double p = 0;
  std::uint64_t campaign = 0;
  do {
    double level = bias_;
    const std::uint64_t number = place.events++;
    if (settings_.day_events != 0) {
      const double days = static_cast<double>(number) / static_cast<double>(settings_.day_events);
      level += std::log(daily_swing) / 2 * std::sin(2 * std::numbers::pi * days);
    }
    if (settings_.campaign_events != 0) {
      campaign = number / settings_.campaign_events;
      level += campaign_strength * weight(~std::uint64_t{0}, campaign, 0);
    }
    p = sigmoid(level + draw_logit(place.random, number));
    event.kind = place.random.uniform() < p ? EventKind::positive : EventKind::negative;
  } while (place.random.uniform() * settings_.upstream_r >= 1 && event.kind == EventKind::negative);

  if (settings_.upstream_r != 1) event.upstream_r = settings_.upstream_r;
  for (std::size_t i = 0; Column& column : columns_) {
    write_value(column, i++);
    terms_.push_back(Term::category(column.name, column.value));
  }
  if (settings_.price) terms_.push_back({"price", price_text_ = fmt::to_string(price_)});
  if (settings_.campaign_events != 0)
    terms_.push_back({"campaign", campaign_text_ = fmt::format("c{}", campaign)});
  event.terms = terms_;
  return p;
}

}  // namespace clickodds
