#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/random.hpp"
#include "core/features/event.hpp"

namespace clickodds {

enum class Shape : std::uint8_t {
  ads,     ///< Nine fields with readable values.
  criteo,  ///< 13 counts and 26 hashed categories, some with millions of values.
  pairs,   ///< The same fields, of which three pairs matter much, and one of those is of rank 2.
};

inline constexpr std::array<std::string_view, 3> shape_names = {"ads", "criteo", "pairs"};

struct TrafficSettings {
  Shape shape = Shape::ads;
  double ctr = 0.01;
  std::uint64_t world = 0;  ///< Decides the true weights.
  std::uint64_t seed = 0;   ///< Decides the events.
  double upstream_r = 1;    ///< Only 1 in so many non-clicks is given out.
  std::size_t fields = 0;   ///< 0 for the shape's own. More repeat it under new names.

  bool price =
      false;  ///< Adds a number from 0 to 4. The odds are 6 times as high at 3.5 as at 0.5.
  std::uint64_t campaign_events = 0;  ///< Adds a campaign that is replaced after so many events.
  std::uint64_t day_events =
      0;  ///< The odds swing by a factor of 2.5 in a day of so many, which sets the hour.
  std::uint64_t ad_events =
      0;  ///< Each ad is replaced by a new one after so many, one ad after another.
};

/// Generates ad traffic whose true probabilities are known. Values follow Zipf's law, and the true
/// logit is a sum of weights for single values and for the values of a few pairs of fields, which a
/// model without those crosses cannot learn.
class Generator {
 public:
  explicit Generator(const TrafficSettings& settings);

  /// Makes the next event, and returns its true probability. Its views last until the next call.
  double next(Event& event);

  /// A place in the stream. Going back to it makes the same events again.
  struct Place {
    Random random;
    std::uint64_t events = 0;
  };
  Place place;

 private:
  struct Column {
    std::string name;
    std::string_view pattern;             ///< How a value is written, given its rank.
    std::vector<std::string_view> words;  ///< The values, where they are listed.
    double log_count;
    double strength;  ///< The standard deviation of its weights.
    std::uint64_t rank =
        0;  ///< Tells its values apart. Before any is replaced, 1 is the commonest.
    std::string value;
  };

  void add_column(std::string name, double count, double strength, std::string_view pattern,
                  std::vector<std::string_view> words = {});
  double draw_logit(Random& random, std::uint64_t event);
  [[nodiscard]] double weight(std::uint64_t a, std::uint64_t b, std::uint64_t c) const;
  static void write_value(Column& column, std::size_t index);

  TrafficSettings settings_;
  double price_ = 0;
  std::string price_text_;
  std::string campaign_text_;
  std::vector<Column> columns_;
  std::vector<Term> terms_;
  double bias_ = 0;
};

}  // namespace clickodds
