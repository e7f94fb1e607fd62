#include "proto/formats/model_file.hpp"

#include <cmath>
#include <map>

#include "proto/formats/layout.hpp"
#include "proto/formats/sparse.hpp"

namespace clickodds {
namespace {

void write_model(Writer& out, const Model& model) {
  out(model.features(), model.optimizer(), model.head);
  write_sparse(out, model.slots(), [](const Slot& slot) { return slot.used(); });
  write_sparse(out, model.scales(), [](float scale) { return scale != 0; });
}

Model read_model(Reader& in) {
  auto features = in.take<FeatureSettings>();
  Model model(std::move(features), in.take<OptimizerSettings>());
  in(model.head);
  in.require(std::isfinite(model.bias()), "a bias that is not finite");
  read_sparse<Slot>(in, model.slots().size(), [&](std::size_t index, const Slot& slot) {
    in.require(is_finite(slot.w) && is_finite(slot.state), "a weight that is not finite");
    model.put_slot(index, slot);
  });
  read_sparse<float>(in, model.slots().size(), [&](std::size_t index, float scale) {
    in.require(std::isnormal(scale), "a scale that is not finite");
    model.put_scale(index, scale);
  });
  return model;
}

void write_quality(Writer& out, const QualityHistory& history) {
  for (const Quality* quality : {&history.closed, &history.previous, &history.current}) {
    out(quality->total, quality->loss);
    write_sparse(out, std::span(quality->bins), [](const Tally& bin) { return bin.events != 0; });
  }
  out(history.period_clicks, history.period_expected);
}

void read_quality(Reader& in, QualityHistory& history) {
  for (Quality* quality : {&history.closed, &history.previous, &history.current}) {
    in(quality->total, quality->loss);
    read_sparse<Tally>(in, Quality::bin_count,
                       [&](std::size_t i, const Tally& bin) { quality->bins[i] = bin; });
  }
  in(history.period_clicks, history.period_expected);
}

void write_joiner(Writer& out, const Joiner& joiner) {
  out(joiner.window, joiner.counts, joiner.clock, joiner.horizon.latest, joiner.horizon.sources,
      joiner.released, joiner.click_order);
  out(std::map(joiner.clicks.begin(), joiner.clicks.end()));  // Sorted: equal states, equal files.
  write_sparse(out, std::span(joiner.finished), [](std::uint32_t entry) { return entry != 0; });

  const auto write_chunk = [&](const ExampleList& chunk) {
    if (!chunk.examples.empty()) out(chunk);
  };
  ExampleList rest_of_front;
  for (auto at = joiner.cursor; joiner.front.has(at);) rest_of_front.add(joiner.front.next(at));
  write_chunk(rest_of_front);
  joiner.spool->for_each(write_chunk);
  write_chunk(joiner.back);
  out(ExampleList{});
}

ExampleList read_examples(Reader& in) {
  auto list = in.take<ExampleList>();
  in.require(list.consistent(), "events that do not fit their features");
  return list;
}

void read_joiner(Reader& in, Joiner& joiner) {
  in(joiner.window, joiner.counts, joiner.clock, joiner.horizon.latest, joiner.horizon.sources,
     joiner.released, joiner.click_order, joiner.clicks);
  read_sparse<std::uint32_t>(in, Joiner::finished_size, [&](std::size_t i, std::uint32_t entry) {
    joiner.finished.resize(Joiner::finished_size);
    joiner.finished[i] = entry;
  });

  joiner.arrived = joiner.released;
  for (ExampleList chunk; !(chunk = read_examples(in)).examples.empty();) {
    joiner.arrived += chunk.examples.size();
    joiner.spool->push(std::move(chunk));
  }
}

}  // namespace

void write_state(const State& state, const Model& model, const ByteSink& sink, Contents contents) {
  write_framed(model_format, sink, [&](Writer& out) {
    write_model(out, model);
    out(state.names, state.sampler, state.slices, state.guard, state.set_aside);
    write_quality(out, state.quality);
    if (contents == Contents::everything) {
      out(state.counts, state.positions);
      write_joiner(out, state.joiner);
      return;
    }
    Counts counts = state.counts;
    counts.received -= state.joiner.pending();
    out(counts, Positions{});
    write_joiner(out, {.window = state.joiner.window, .counts = state.joiner.counts});
  });
}

State read_state(const ByteSource& source, std::unique_ptr<Spool> spool) {
  std::optional<State> state;
  try {
    read_framed(model_format, source, [&](Reader& in) {
      state = State{.model = read_model(in), .joiner = {.spool = std::move(spool)}};
      in(state->names, state->sampler, state->slices, state->guard);
      state->set_aside = read_examples(in);
      read_quality(in, state->quality);
      in(state->counts, state->positions);
      read_joiner(in, state->joiner);
    });
    state->check(state->settings());
  } catch (const UsageError& error) {
    throw Damage("it has impossible settings: {}", error.what());
  }
  return std::move(*state);
}

}  // namespace clickodds
