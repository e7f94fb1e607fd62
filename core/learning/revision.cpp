#include "core/learning/revision.hpp"

#include "core/base/failure.hpp"
#include "core/base/hash.hpp"
#include "core/learning/level.hpp"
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

void keep_mean_p(const State& state, Revision& revision) {
  // Fewer would give the mean to no better than 10%.
  constexpr std::uint64_t enough = 100;
  ModelHead& head = revision.model.head;
  if (state.recent.size() < std::clamp<std::uint64_t>(head.updates, 1, enough)) {
    throw UsageError(
        "the model has too few recent events to keep its mean p by: let it learn some thousands "
        "more, or train a new one");
  }
  const Level before(state.model, state.recent, state);
  const Level lanes(revision.model, revision.recent, state);
  const std::size_t span = lanes.steady_span(before);
  for (std::size_t lane = 0; lane < lane_count; ++lane)
    head.bias.w[lane] += static_cast<float>(lanes.gap_to(before, lane, span));
  // Twice, because the network of a model with interactions has the level as an input.
  for (int round = 0; round < 2; ++round) {
    const Level mixed(revision.model, revision.recent, state);
    head.combiner.a += mixed.gap_to(before, Level::served, span);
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

/// A hash whose slot is free, unless the table has next to none.
std::uint32_t unused_hash(const Model& model) {
  constexpr std::uint64_t tries = 1000;
  std::uint32_t hash = 0;
  for (std::uint64_t seed = 0; seed < tries; ++seed) {
    hash = hash_of(hash_text("", seed));
    if (!model.slots()[model.index_of(hash)].used()) break;
  }
  return hash;
}

}  // namespace

void Revision::swap_events(State& state) {
  std::swap(names, state.names);
  std::swap(recent, state.recent);
  std::swap(set_aside, state.set_aside.list);
  std::swap(parked, state.parked.list);
  std::swap(waiting, state.joiner.waiting);
  if (maturing) std::swap(*maturing, state.joiner.maturing);
}

Revision change_features(const State& state, const FeatureSettings& settings) {
  const FeatureSettings& old = state.model.features();
  settings.validate();
  check_monitored(state, settings);
  if (settings.bits < old.bits) {
    throw UsageError("the table cannot shrink from {} bits to {}: train a new model", old.bits,
                     settings.bits);
  }
  Retirement retirement(old, settings, state.names);
  const Rewrite strip = [&](ExampleView& view) { view.features = retirement.strip(view.features); };
  RecentEvents recent{rewritten(state.recent.older, strip), rewritten(state.recent.newer, strip)};
  const std::size_t fields = recent.newer.examples.empty() ? 1 : recent.newer.examples[0].singles;

  Revision revision{.model = successor_of(state.model, settings, retirement, fields),
                    .recent = std::move(recent)};
  const bool takes_away = !retirement.retired.entries.empty() ||
                          revision.recent.older.bytes() != state.recent.older.bytes() ||
                          revision.recent.newer.bytes() != state.recent.newer.bytes() ||
                          (old.interactions && !settings.interactions);
  if (takes_away && state.model.trained()) keep_mean_p(state, revision);
  carry_waiting_events(state, revision, strip, takes_away);
  revision.names = std::move(retirement.kept);
  return revision;
}

Revision adopt_model(const State& state, State other) {
  check_monitored(state, other.model.features());
  Retirement retirement(state.model.features(), other.model.features(), state.names);
  Revision revision{.model = std::move(other.model),
                    .names = names_of_both(other.names, retirement.kept),
                    .recent = std::move(other.recent)};
  revision.recent.renew();

  // Waiting events may lack features that this model has weights for. They get one feature of their
  // own, which soon learns the mean of what they lack, so that the other weights do not.
  const bool may_lack = revision.model.features() != state.model.features();
  const std::uint32_t stand_in = unused_hash(revision.model);
  FeatureStore store;
  Forecast forecast;
  const Rewrite adapt = [&](ExampleView& view) {
    view.features = retirement.strip(view.features);
    if (view.forecast != nullptr) {
      // It still says what was served, but nothing of this model's lanes.
      forecast = *view.forecast;
      forecast.restarts = Forecast::of_other_lanes;
      view.forecast = &forecast;
    }
    if (!may_lack) return;
    store.clear();
    store.append(view.features);
    store.hashes.push_back(stand_in);
    if (!store.values.empty()) store.values.push_back(1);
    view.features = {store.hashes, store.values, view.features.singles, store.fields};
  };
  carry_waiting_events(state, revision, adapt, may_lack);
  return revision;
}

}  // namespace clickodds
