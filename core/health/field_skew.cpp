#include "core/health/field_skew.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <map>
#include <utility>

#include "core/base/logistic.hpp"
#include "core/scoring/scorer.hpp"

namespace clickodds {
namespace {

/// How many of one side's lists have a field.
struct Presence {
  double count = 0;
  const KeptTerms* last_in = nullptr;
};

bool shares_differ(double a, double of_a, double b, double of_b) {
  // Queries are for candidates and events are of winners, so their shares may differ somewhat.
  constexpr double least_difference = 0.3;
  constexpr double deviations = 5;
  constexpr double enough = 20;  // A few queries may be someone's trials.
  if (std::min(of_a, of_b) < enough) return false;
  const double pooled = (a + b) / (of_a + of_b);
  const double deviation = std::sqrt(pooled * (1 - pooled) * (1 / of_a + 1 / of_b));
  return std::abs(a / of_a - b / of_b) > std::max(least_difference, deviations * deviation);
}

/// The lists' mean p without these fields, over their mean p as they are.
double effect_of_dropping(const NameSet& fields, const TermLists& lists, Scorer& scorer) {
  double with = 0;
  double without = 0;
  std::vector<Term> rest;
  for (const auto& list : lists) {
    if (scorer.score(list->terms())) continue;
    const double p = sigmoid(scorer.answer().logits[0]);
    rest.clear();
    std::ranges::copy_if(list->terms(), std::back_inserter(rest),
                         [&](const Term& term) { return !fields.contains(term.field); });
    if (scorer.score(rest)) continue;
    with += p;
    without += sigmoid(scorer.answer().logits[0]);
  }
  return with > 0 ? without / with : 1;
}

/// The same, when only as many lists lose the fields as would make the two sides alike.
double effect_of_matching(const FieldSkew& skew, double FieldSkew::Share::* own,
                          double FieldSkew::Share::* other, const TermLists& lists,
                          Scorer& scorer) {
  NameSet fields;
  double part = 0;
  for (const FieldSkew::Share& share : skew.fields) {
    if (share.*own < share.*other) continue;
    fields.insert(share.field);
    part = std::max(part, 1 - share.*other / share.*own);
  }
  return fields.empty() ? 1 : 1 + part * (effect_of_dropping(fields, lists, scorer) - 1);
}

}  // namespace

FieldSkew find_field_skew(const ServedModel& model, const TermLists& events,
                          const TermLists& queries) {
  std::map<std::string_view, std::array<Presence, 2>> census;
  for (std::size_t side = 0; const TermLists* lists : {&events, &queries}) {
    for (const auto& list : *lists) {
      for (const Term& term : list->terms()) {
        Presence& presence = census[term.field][side];
        if (std::exchange(presence.last_in, list.get()) != list.get()) ++presence.count;
      }
    }
    ++side;
  }

  FieldSkew skew;
  const auto event_count = static_cast<double>(events.size());
  const auto query_count = static_cast<double>(queries.size());
  for (const auto& [field, sides] : census) {
    const auto& [in_events, in_queries] = sides;
    if (!shares_differ(in_events.count, event_count, in_queries.count, query_count)) continue;
    const auto version = model.current();
    const FeatureSettings& settings = *version->features;
    if (!version->fields->contains(field) || settings.ignore.contains(field) ||
        settings.training_only.contains(field))
      continue;
    skew.fields.push_back(
        {std::string(field), in_events.count / event_count, in_queries.count / query_count});
  }
  if (skew.fields.empty()) return skew;

  using Share = FieldSkew::Share;
  Scorer scorer(model);
  skew.p_ratio = effect_of_matching(skew, &Share::of_events, &Share::of_queries, events, scorer) /
                 effect_of_matching(skew, &Share::of_queries, &Share::of_events, queries, scorer);
  return skew;
}

}  // namespace clickodds
