#include "core/health/field_report.hpp"

#include <algorithm>
#include <cmath>

#include "core/features/encoder.hpp"

namespace clickodds {
namespace {

/// For each field's number.
std::vector<FieldReport::Shares> shares_in(const ExampleList& queries, const Weights& weights) {
  const double each = 1.0 / static_cast<double>(queries.examples.size());
  std::vector<std::size_t> present(weights.fields->size());
  std::vector<FieldReport::Shares> shares(present.size());
  FieldLookup lookup;
  for (ExampleList::Cursor at; queries.has(at);) {
    const Features features = queries.next(at).features;
    lookup.find(*weights.fields, features);
    std::vector<bool> met(present.size());
    for (std::size_t i = 0; const FieldNumber n : lookup.numbers()) {
      const bool known = weights.of(features.hashes[i++]).used();
      if (met[n]) continue;
      met[n] = true;
      ++present[n];
      shares[n].unknown += known ? 0 : each;
    }
  }
  for (std::size_t n = 0; n < shares.size(); ++n)
    shares[n].absent = static_cast<double>(queries.examples.size() - present[n]) * each;
  return shares;
}

std::vector<FieldReport> report_with(const Weights& weights, const NameSet& names,
                                     const ExampleList& queries) {
  const FieldTable& fields = *weights.fields;
  const std::vector<std::string> name_of = fields.names(names);
  const std::vector<FieldReport::Shares> of_queries = shares_in(queries, weights);
  std::vector<FieldReport> reports;
  for (std::size_t n = FieldTable::first_own; n < fields.size(); ++n) {
    const FieldEntry& entry = fields[n];
    if (entry.id == no_field || (entry.presence == 0 && entry.expected == 0)) continue;
    reports.push_back({name_of[n],
                       std::sqrt(entry.part_variance),
                       {1 - entry.presence, entry.presence * entry.unknown_share},
                       queries.examples.empty() ? std::nullopt : std::optional(of_queries[n])});
  }
  std::ranges::stable_sort(reports, std::greater{}, &FieldReport::spread);
  return reports;
}

}  // namespace

std::vector<FieldReport> report_fields(const Weights& weights, const NameSet& names) {
  return report_with(weights, names, {});
}

std::vector<FieldReport> report_fields(const ServedModel& model, const TermLists& queries) {
  const auto settings = model.current()->features;
  if (!settings) return {};
  Encoder encoder(*settings);
  ExampleList encoded;
  for (const auto& query : queries) {
    if (!encoder.resolve(query->terms())) encoded.add(encoder.hash());
  }
  const auto version = queries.empty() ? model.current() : model.current_with_table();
  return report_with(version->weights, *version->fields, encoded);
}

}  // namespace clickodds
