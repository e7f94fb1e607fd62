#pragma once

#include <algorithm>
#include <string>

#include "proto/events/skimmer.hpp"

namespace clickodds {

/// Whether skimming finds in a line what parsing does, and labelling changes nothing else in it.
inline bool skims_as_parsed(std::string text, bool flatten) {
  const Line line = Line::of(Padded::of(text));
  Skimmer skimmer("no such outcome");
  Skim skim;
  const bool skimmed = !skimmer.skim(line, skim);
  LineDecoder parser;
  parser.set_flatten(flatten);
  Event event;
  if (parser.decode(line, event)) return true;
  if (!skimmed) return !event.labelled() && event.id.empty();
  if (skim.id != event.id || skim.ts != event.ts) return false;
  if (skim.kind == Skim::Kind::outcome)
    return event.kind == EventKind::click || (flatten && event.kind == EventKind::impression);
  if (event.kind == EventKind::click || event.labelled() != (skim.kind == Skim::Kind::labelled))
    return false;

  std::string labelled;
  if (skimmer.write(line, {.label = true, .ts = 5, .label_delay = 60}, labelled)) return false;
  LineDecoder learner;
  learner.set_flatten(flatten && line.first_mark() == '{');
  Event again;
  const auto present = [](const Event& of) {
    std::vector<std::tuple<std::string_view, std::string_view, float>> terms;
    for (const Term& term : of.terms) {
      if (term.x != 0) terms.emplace_back(term.field, term.value, term.x);
    }
    return terms;
  };
  return !learner.decode(Line::of(Padded::of(labelled)), again) &&
         again.kind == EventKind::positive && again.label_delay == 60 &&
         again.ts == event.ts.value_or(5) && again.weight == event.weight &&
         again.upstream_r == event.upstream_r.value_or(1) &&
         (line.first_mark() != '{' || present(again) == present(event));
}

}  // namespace clickodds
