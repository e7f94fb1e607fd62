#include "core/health/field_skew.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/base/logistic.hpp"
#include "core/base/text.hpp"
#include "core/health/misfit.hpp"
#include "core/scoring/scorer.hpp"

namespace clickodds {
namespace {

constexpr double mean_p_tolerance = 0.1;  // That of calibration.

/// `count` is how many queries their share rests on.
bool shares_differ(double of_events, double of_queries, double count) {
  // Queries are for candidates and events are of winners, so their shares may differ somewhat.
  constexpr double least_difference = 0.3;
  constexpr double deviations = 4;
  constexpr double enough = 20;  // A few queries may be someone's trials.
  const double middle = (of_events + of_queries) / 2;
  return count >= enough &&
         std::abs(of_events - of_queries) >
             std::max(least_difference, deviations * std::sqrt(middle * (1 - middle) / count));
}

/// Of those that have the field.
double unknown_share(const FieldReport::Shares& shares) {
  return shares.absent < 1 ? shares.unknown / (1 - shares.absent) : 0;
}

bool has_unknown_values(const FieldReport& field) {
  // In a field that adds the same to all events, such as the date, a new value loses nothing.
  constexpr double least_spread = 0.05;
  const double of_events = unknown_share(field.of_events);
  const double of_queries = unknown_share(*field.of_queries);
  return field.spread > least_spread && of_queries > of_events &&
         shares_differ(of_events, of_queries,
                       field.telling_queries * (1 - field.of_queries->absent));
}

/// The queries' mean p without the field, over their mean p as they are.
double effect_of_dropping(const std::string& field, std::span<const KeptQuery> queries,
                          Scorer& scorer) {
  double with = 0;
  double without = 0;
  for (const KeptQuery& query : queries) {
    std::vector<Term> terms = query.terms();
    if (scorer.score(terms)) continue;
    const double p = sigmoid(scorer.answer().logits[0]);
    std::erase_if(terms, [&](const Term& term) { return same_word(term.field, field); });
    if (scorer.score(terms)) continue;
    with += p;
    without += sigmoid(scorer.answer().logits[0]);
  }
  return with > 0 ? without / with : 1;
}

}  // namespace

FieldSkew find_field_skew(const ServedModel& model, std::span<const KeptQuery> queries) {
  constexpr std::size_t most_weighed = 8;  // The strongest come first.
  FieldSkew skew;
  if (queries.empty()) return skew;
  Scorer scorer(model);
  for (const FieldReport& field : report_fields(model, queries)) {
    if (!field.comparable || !field.of_queries) continue;
    if (has_unknown_values(field)) skew.unknown.push_back(field);
    const double in_events = 1 - field.of_events.absent;
    const double in_queries = 1 - field.of_queries->absent;
    if (!shares_differ(in_events, in_queries, field.telling_queries)) continue;
    skew.lacking.push_back(field);
    if (in_queries < in_events) {
      skew.p_ratio *= 1 + (1 - in_queries / in_events) * std::expm1(field.absent_effect);
    } else if (skew.lacking.size() <= most_weighed) {
      skew.p_ratio /=
          1 + (1 - in_events / in_queries) * (effect_of_dropping(field.field, queries, scorer) - 1);
    }
  }
  return skew;
}

bool FieldSkew::spoils_p() const {
  // One or two unknown values may be a new campaign whose labels are still on their way.
  const auto loses_much = [](const FieldReport& field) {
    return field.spread > 0.2 && field.unknown_values.size() > 2 &&
           field.of_queries->unknown - field.of_events.unknown > 0.6;
  };
  return std::abs(p_ratio - 1) > mean_p_tolerance || std::ranges::any_of(unknown, loses_much);
}

std::string FieldSkew::message(std::string_view queries) const {
  constexpr std::size_t most_named = 3;
  std::string text;
  const auto count_rest = [&](const std::vector<FieldReport>& fields) {
    if (fields.size() > most_named)
      text += fmt::format("{} more fields differ too. ", fields.size() - most_named);
  };
  for (const FieldReport& one : unknown | std::views::take(most_named)) {
    text += fmt::format(
        "The field {} has a value that the model does not know in {:.0f}% of {} but {:.0f}% of "
        "events: "
        "{} have \"{}\", and events have \"{}\". ",
        excerpt(one.field), 100 * one.of_queries->unknown, queries, 100 * one.of_events.unknown,
        queries, excerpt(*one.unknown_values.begin()), excerpt(one.event_value));
  }
  count_rest(unknown);
  if (!unknown.empty()) text += "Such a value is scored as a new one. Spell values alike in both. ";

  for (const FieldReport& one : lacking | std::views::take(most_named)) {
    text +=
        fmt::format("The field {} is in {:.0f}% of {} but {:.0f}% of events. ", excerpt(one.field),
                    100 * (1 - one.of_queries->absent), queries, 100 * (1 - one.of_events.absent));
  }
  count_rest(lacking);
  if (!lacking.empty()) {
    text +=
        fmt::format("That makes {}, which calibration cannot show. Send the same fields in both.",
                    std::abs(p_ratio - 1) > mean_p_tolerance
                        ? fmt::format("the {}' p about {}", queries, how_far_off(p_ratio))
                        : fmt::format("single {}' p wrong, though not their mean", queries));
  }
  return std::string(trimmed(text));
}

}  // namespace clickodds
