#include "proto/formats/v1.hpp"

#include <algorithm>
#include <cmath>

#include "proto/formats/sparse.hpp"
#include "proto/formats/v1_layout.hpp"

// In this namespace a plain name is version 1's struct, and `now::` is today's.

namespace clickodds::v1 {
namespace {

namespace now = clickodds;

now::FeatureSettings migrate(const FeatureSettings& old) {
  now::FeatureSettings settings{old.bits,   old.bucket,    old.numeric,
                                old.ignore, old.cross_all, old.crosses};
  settings.spelling.by_value = false;
  for (const auto& [field, known] : old.vocabularies)
    settings.vocabularies[field] = {known.values, known.other};
  return settings;
}

now::OptimizerSettings migrate(const OptimizerSettings& old) {
  return {Optimizer{old.kind}, old.learning_rate, old.l1, old.l2};
}

now::SamplingSettings migrate(const SamplingSettings& old) {
  return {old.r,   old.auto_r, old.negatives_per_click, old.adaptive, Correction{old.correction},
          old.seed};
}

now::Sampler migrate(const Sampler& old) {
  return {migrate(old.settings), {old.random},     old.r,          old.clicks,
          old.negatives,         old.until_review, old.appeal_sum, old.appeal_count};
}

now::Tally migrate(const Tally& old) {
  return {old.events, old.clicks, old.expected};
}

now::Stamp migrate(const Stamp& old) {
  return {old.id, old.ts, old.clock};
}

Joiner::Click migrate(const Click& old) {
  return {migrate(old.stamp), old.arrived_after};
}

now::CountsByCause migrate(const CountsByCause& old) {
  now::CountsByCause counts{};
  std::ranges::copy(old, counts.begin());
  return counts;
}

now::Counts migrate(const Counts& old) {
  return {old.received,    old.learned,   old.positives,       old.sampled_out,
          old.click_lines, old.set_aside, old.dropped_in_hold, migrate(old.rejected)};
}

ModelHead migrate(const Head& old, four_lanes::Table& table) {
  std::ranges::copy(old.share, table.mix.share.begin());
  table.mix.intercept = old.trim + old.intercept;
  table.mix.lane_bias = old.bias.w;
  table.bias_state = old.bias.state;
  return {.version = old.version,
          .updates = old.updates,
          .clicks = old.clicks,
          .restarts = old.shifts,
          .pretrained = old.pretrained,
          .bounded = false};
}

FieldSlices migrate(const Slices& old) {
  FieldSlices slices{old.field};
  for (std::size_t i = 0; i < old.values.size(); ++i) {
    const now::Tally tally = migrate(old.tallies[i]);
    if (tally.events > 0) slices.slices[old.values[i]] = {tally, tally.expected};
  }
  return slices;
}

now::Guard migrate(const Guard& old) {
  const now::Guard::Hold hold{old.hold};
  return {.settings = {old.enabled, old.patience},
          .hold = hold,
          .holds = old.holds,
          .clicks_until_armed = old.clicks_until_armed,
          .episode = {.began_as = hold, .changed_clicks = old.changed_clicks}};
}

Model read_model(Reader& in, four_lanes::Table& table) {
  now::FeatureSettings features = migrate(in.take<FeatureSettings>());
  Model model(std::move(features), migrate(in.take<OptimizerSettings>()));
  model.head = migrate(in.take<Head>(), table);
  read_sparse<Slot>(in, model.slots().size(), [&](std::size_t index, const Slot& old) {
    table.slots[index] = {old.w, old.state};
  });
  read_sparse<float>(in, model.slots().size(), [&](std::size_t index, float scale) {
    // No amount was larger than its scale. A category's was 1.
    const Range range{-scale, scale};
    in.require(std::isnormal(scale) && range.sound(), "a scale that is not finite");
    if (scale != 1) table.ranges[index] = range;
  });
  return model;
}

void read_names(Reader& in, NameList& names) {
  for (const Name& old : in.take<std::vector<Name>>()) {
    names.entries.push_back({old.key, old.field_size, old.value_size, old.is_cross != 0});
  }
  in(names.text);
  in.require(names.consistent(), "names that do not fit their text");
}

ExampleList read_examples(Reader& in) {
  ExampleList list;
  for (const Example& old : in.take<std::vector<Example>>()) {
    const EventKind kind{old.kind};
    const int parts = (old.valued != 0 ? now::Example::values : 0) |
                      (kind >= EventKind::impression ? now::Example::stamp : 0);
    list.examples.push_back({old.size, old.singles, old.weight, old.upstream_r, old.r, 0, kind,
                             static_cast<std::uint8_t>(parts)});
  }
  in(list.features.hashes, list.features.values);
  for (const Stamp& old : in.take<std::vector<Stamp>>()) list.stamps.push_back(migrate(old));
  in.require(list.consistent(), "events that do not fit their features");
  return list;
}

void read_quality(Reader& in, QualityHistory& history) {
  static_assert(Quality::bin_count == quality_bins);
  for (Quality* quality : {&history.closed, &history.previous, &history.current}) {
    quality->total = migrate(in.take<Tally>());
    in(quality->loss);
    read_sparse<Tally>(in, quality_bins,
                       [&](std::size_t i, const Tally& bin) { quality->bins[i] = migrate(bin); });
  }
  in(history.period_clicks, history.period_expected);
}

void read_positions(Reader& in, Positions& positions) {
  for (const auto& [name, at] : in.take<std::map<std::string, std::array<std::uint64_t, 2>>>()) {
    positions.producers[name] = {.lines = at[0], .last_heard = at[1]};
  }
  for (const auto& [name, offset] : in.take<std::map<std::string, std::uint64_t>>()) {
    positions.partitions[name] = offset;
  }
  in(positions.updates);
}

void read_joiner(Reader& in, Joiner& joiner) {
  static_assert(Joiner::finished_size == finished_impressions);
  ClickCounts counts{};
  in(joiner.window, counts, joiner.clock, joiner.horizon.latest);
  joiner.counts = {counts.joined, counts.early, counts.duplicate, counts.late, counts.unmatched};
  for (const auto& [name, at] : in.take<std::map<std::string, std::array<double, 2>>>()) {
    joiner.horizon.sources[name] = {.ts = at[0], .heard = at[1]};
  }
  in(joiner.waiting.released);
  for (const Click& click : in.take<std::vector<Click>>())
    joiner.click_order.push_back(migrate(click));
  for (const auto& [id, click] : in.take<std::map<std::uint64_t, Click>>())
    joiner.clicks[id] = migrate(click);
  read_sparse<std::uint32_t>(in, finished_impressions, [&](std::size_t i, std::uint32_t entry) {
    joiner.finished.resize(finished_impressions);
    joiner.finished[i] = entry;
  });
  joiner.waiting.arrived = joiner.waiting.released;
  for (ExampleList chunk; !(chunk = read_examples(in)).examples.empty();) {
    in.require(chunk.stamps.size() == chunk.examples.size(), "impressions without their times");
    joiner.waiting.arrived += chunk.examples.size();
    joiner.waiting.spool->push(std::move(chunk));
  }
}

}  // namespace

State read_state(Reader& in, Spools spools, four_lanes::Table& table) {
  State state{.model = read_model(in, table), .joiner = Joiner::with(std::move(spools))};
  read_names(in, state.names);
  state.sampler = migrate(in.take<Sampler>());
  for (const Slices& slices : in.take<std::vector<Slices>>())
    state.slices.push_back(migrate(slices));
  state.guard = migrate(in.take<Guard>());
  state.set_aside.list = read_examples(in);
  state.set_aside.lines = state.set_aside.size();
  read_quality(in, state.quality);
  const now::Tally life = state.quality.lifetime().total;
  Combiner& combiner = state.model.head.combiner;
  combiner.clicks = life.clicks;
  combiner.negatives = life.events - life.clicks;
  table.mix.centre = std::log((combiner.clicks + 1) / (combiner.negatives + 1));
  state.counts = migrate(in.take<Counts>());
  read_positions(in, state.positions);
  read_joiner(in, state.joiner);
  return state;
}

void read_batch(Reader& in, Batch& batch) {
  const auto kind = in.take<std::uint8_t>();  // unnamed, producer or partition.
  in.require(kind < 3, "an unknown setting");
  batch.origin.kind = Origin::Kind{kind};
  in(batch.origin.name, batch.origin.position, batch.origin.ended);
  batch.examples = read_examples(in);
  in(batch.sampled_out);
  batch.rejected = migrate(in.take<CountsByCause>());
  read_names(in, batch.names);
  in.take<std::vector<std::pair<std::uint32_t, std::string>>>();  // Numbers for monitored values.
  in(batch.clock);
  if (const auto sampler = in.take<std::optional<Sampler>>()) batch.sampler = migrate(*sampler);
  if (const auto order = in.take<std::optional<SamplingSettings>>())
    batch.new_sampling = migrate(*order);
  in(batch.end_hold);
}

WeightUpdate read_update(Reader& in, four_lanes::Update& old) {
  WeightUpdate update{.bounded = false};
  if (const auto features = in.take<std::optional<FeatureSettings>>())
    update.features = migrate(*features);
  std::array<double, 4> share{};
  in(update.fields, update.time, update.version, old.mix.intercept, update.r, update.warm, share,
     old.indexes, old.weights);
  std::ranges::copy(share, old.mix.share.begin());
  return update;
}

}  // namespace clickodds::v1
