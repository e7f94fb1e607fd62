#include "core/learning/revision.hpp"

#include "core/base/failure.hpp"
#include "core/features/fields.hpp"
#include "core/learning/stand_ins.hpp"
#include "core/model/successor.hpp"

namespace clickodds {
namespace {

/// Makes an event that was hashed for the old model fit the new one.
using Rewrite = std::function<void(ExampleView&)>;

ExampleList rewritten(const ExampleList& list, const Rewrite& rewrite,
                      ExampleList::Cursor at = {}) {
  ExampleList result;
  while (list.has(at)) {
    ExampleView view = list.next(at);
    rewrite(view);
    result.add(view);
  }
  return result;
}

ImpressionQueue rewritten(const ImpressionQueue& queue, const Rewrite& rewrite) {
  ImpressionQueue result{.chunk_bytes = queue.chunk_bytes,
                         .spool = queue.spool->another(),
                         .front = rewritten(queue.front, rewrite, queue.cursor),
                         .back = rewritten(queue.back, rewrite),
                         .arrived = queue.arrived,
                         .released = queue.released};
  queue.spool->for_each(
      [&](const ExampleList& chunk) { result.spool->push(rewritten(chunk, rewrite)); });
  return result;
}

void carry_waiting_events(const State& state, Revision& revision, const Rewrite& rewrite,
                          bool features_differ) {
  revision.set_aside = rewritten(state.set_aside.list, rewrite);
  revision.parked = rewritten(state.parked.list, rewrite);
  revision.waiting = rewritten(state.joiner.waiting, rewrite);
  if (!features_differ) return;
  const auto& [sooner, later] = state.joiner.maturing;
  revision.maturing =
      Maturing<ImpressionQueue>{rewritten(sooner, rewrite), rewritten(later, rewrite)};
}

void check_monitored(const State& state, const FeatureSettings& settings) {
  for (const std::string& field : state.settings().monitor) {
    if (!settings.ignore.contains(field)) continue;
    throw UsageError("{} would be ignored, but --monitor names it: take it out of that first",
                     field);
  }
}

/// A model that was fitted, or stored by a release up to 2.1, does not know its fields at first.
void check_knows_mean_effects(const Model& model) {
  constexpr std::uint64_t enough = 1000;  // Fewer would give the mean p to no better than 5%.
  if (model.fields.contents().samples >= std::clamp<std::uint64_t>(model.head.updates, 1, enough))
    return;
  throw UsageError(
      "the model has too few recent events to keep its mean p by: let it learn some thousands "
      "more, or train a new one");
}

/// A setting that names a known field in another letter case would apply to nothing.
void check_spellings(const State& state, const FeatureSettings& settings) {
  const auto named_by = [](FeatureSettings one) {
    for (NameSet* more : {&one.bucket, &one.numeric, &one.training_only, &one.spelling.exact})
      one.ignore.merge(*more);
    for (const auto& [a, b] : one.crosses) one.ignore.insert({a, b});
    return one.ignore;
  };
  const NameSet earlier = named_by(state.model.features());
  const FieldCache known(settings, state.names.fields());
  for (const std::string& name : named_by(settings)) {
    if (earlier.contains(name) || known.as_trained(name) == name) continue;
    throw UsageError("the model has the field {} as {}: spell it so", name, known.as_trained(name));
  }
}

NameList names_of_both(const NameList& first, const NameList& more) {
  NameList names = first.without_replaced();
  boost::unordered_flat_map<FeatureKey, bool> known;
  for (const NameList::Entry& entry : names.entries) known[entry.key] = true;
  more.for_each([&](const NameList::Name& name) {
    if (!known.contains(name.key)) names.add(name);
  });
  return names;
}

}  // namespace

void Revision::swap_with(State& state) {
  std::swap(model, state.model);
  std::swap(names, state.names);
  std::swap(set_aside, state.set_aside.list);
  std::swap(parked, state.parked.list);
  std::swap(waiting, state.joiner.waiting);
  if (maturing) std::swap(*maturing, state.joiner.maturing);
}

Revision change_features(const State& state, const FeatureSettings& settings) {
  const FeatureSettings& old = state.model.features();
  settings.validate();
  check_monitored(state, settings);
  check_spellings(state, settings);
  if (settings.bits < old.bits) {
    throw UsageError("the table cannot shrink from {} bits to {}: train a new model", old.bits,
                     settings.bits);
  }
  Retirement retirement(old, settings, state.names);
  const Rewrite strip = [&](ExampleView& view) { view.features = retirement.strip(view.features); };
  const bool takes_away = !retirement.retired.entries.empty();
  const bool hides = !std::ranges::includes(old.training_only, settings.training_only);
  if (state.model.trained() &&
      (takes_away || hides || (old.interactions && !settings.interactions)))
    check_knows_mean_effects(state.model);
  Revision revision{.model = successor_of(state.model, settings, retirement)};
  carry_waiting_events(state, revision, strip, takes_away);
  revision.names = std::move(retirement.kept);
  return revision;
}

Revision adopt_model(const State& state, State other) {
  check_monitored(state, other.model.features());
  Retirement retirement(state.model.features(), other.model.features(), state.names);
  StandIns stand_ins(state.model.fields, other.model, retirement);
  other.model.at_arrival = {};  // It was for another queue.
  Revision revision{.model = std::move(other.model),
                    .names = names_of_both(other.names, retirement.kept)};
  Forecast forecast;
  const Rewrite adapt = [&](ExampleView& view) {
    view.features = stand_ins.add_to(retirement.strip(view.features));
    if (view.forecast != nullptr) {
      // It still says what was served, but nothing of this model's lanes.
      forecast = *view.forecast;
      forecast.era = Forecast::no_judge;
      view.forecast = &forecast;
    }
  };
  carry_waiting_events(state, revision, adapt,
                       !retirement.retired.entries.empty() || !stand_ins.empty());
  return revision;
}

}  // namespace clickodds
