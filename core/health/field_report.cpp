#include "core/health/field_report.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/features/encoder.hpp"
#include "core/health/value_examples.hpp"

namespace clickodds {
namespace {

/// Queries, hashed before a version is held.
struct HashedQueries {
  struct Query {
    std::vector<std::string> values;  ///< The names of its singles.
    bool follows_sibling;
  };

  ExampleList features;
  std::vector<Query> queries;
};

/// What the queries have of one field. Of several values, the last counts, as it does for events.
struct Census {
  double present = 0;
  double unknown = 0;
  double repeated = 0;  ///< It had the same value in an item of the same batch.
  NameSet unknown_values;
};

/// For each field's number.
std::vector<Census> census_of(const HashedQueries& hashed, const Weights& weights) {
  std::vector<Census> census(weights.fields->size());
  std::vector<std::optional<std::uint32_t>> hashes(census.size());
  FieldLookup lookup;
  ExampleList::Cursor at;
  for (const auto& [values, follows_sibling] : hashed.queries) {
    const Features features = hashed.features.next(at).features;
    lookup.find(*weights.fields, features);
    const auto earlier = std::exchange(hashes, decltype(hashes)(census.size()));
    for (std::size_t i = features.hashes.size(); i-- > 0;) {
      const FieldNumber n = lookup.numbers()[i];
      if (hashes[n]) continue;
      hashes[n] = features.hashes[i];
      ++census[n].present;
      if (weights.of(features.hashes[i]).used()) continue;
      ++census[n].unknown;
      if (i < values.size()) census[n].unknown_values.insert(values[i]);
    }
    for (std::size_t i = 0; const FieldNumber n : lookup.crosses()) {
      ++census[n].present;
      census[n].unknown += weights.of_crosses().of(lookup.cross_hashes()[i++]).used() ? 0 : 1;
    }
    for (std::size_t n = 0; follows_sibling && n < census.size(); ++n)
      census[n].repeated += hashes[n] && hashes[n] == earlier[n] ? 1 : 0;
  }
  return census;
}

std::vector<FieldReport> report_with(const Weights& weights, const NameSet& names,
                                     const HashedQueries& hashed) {
  constexpr std::uint64_t enough_events = 256;
  const FieldTable& fields = *weights.fields;
  const std::vector<std::string> name_of = fields.names(names);
  std::vector<Census> census = census_of(hashed, weights);
  const auto count = static_cast<double>(hashed.queries.size());
  std::vector<FieldReport> reports;
  for (std::size_t n = FieldTable::first_own; n < fields.size(); ++n) {
    const FieldEntry& entry = fields[n];
    Census& asked = census[n];
    const bool in_use =
        entry.presence > 0 || entry.expected != 0 || entry.chosen != 0 || asked.present > 0;
    if (entry.id == no_field || !in_use) continue;
    const Lanes absent = entry.expected != 0 ? weights.absent(n).weight : Lanes{};
    // A field that has come since the last review has no share of the events yet.
    const bool has_share = entry.presence > 0 || entry.since_review == 0;
    reports.push_back({.field = name_of[n],
                       .spread = std::sqrt(entry.part_variance),
                       .of_events = {1 - entry.presence, entry.presence * entry.unknown_share},
                       .comparable = entry.is_cross == 0 && entry.training_only == 0 && has_share &&
                                     fields.contents().samples >= enough_events,
                       .absent_effect = weights.mix.of_lanes(widen(absent - fields.mean_effect(n))),
                       .event_value = ValueExamples::of(entry),
                       .unknown_values = std::move(asked.unknown_values),
                       .telling_queries = count - asked.repeated});
    if (entry.chosen != 0) reports.back().gain = entry.gain;
    if (count > 0) reports.back().of_queries = {{1 - asked.present / count, asked.unknown / count}};
  }
  std::ranges::stable_sort(reports, std::greater{}, &FieldReport::spread);
  return reports;
}

}  // namespace

std::vector<FieldReport> report_fields(const Weights& weights, const NameSet& names) {
  return report_with(weights, names, {});
}

std::vector<FieldReport> report_fields(const ServedModel& model,
                                       std::span<const KeptQuery> queries) {
  const auto [settings, trained] = [&] {
    const auto version = model.current();
    return std::pair(version->features, version->fields);
  }();
  if (!settings) return {};
  Encoder encoder(*settings, *trained);
  HashedQueries hashed;
  for (const KeptQuery& query : queries) {
    const std::vector<Term> terms = query.terms();
    if (encoder.resolve(terms)) continue;
    hashed.features.add(encoder.hash());
    hashed.queries.push_back({.follows_sibling = query.follows_sibling});
    for (const Single& single : encoder.singles())
      hashed.queries.back().values.emplace_back(single.value);
  }
  const auto version = queries.empty() ? model.current() : model.current_with_table();
  return report_with(version->weights, *version->fields, hashed);
}

}  // namespace clickodds
