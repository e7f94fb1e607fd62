#include "proto/formats/model_file.hpp"

#include <map>
#include <optional>

#include "proto/formats/layout.hpp"
#include "proto/formats/model_layout.hpp"
#include "proto/formats/v1.hpp"

namespace clickodds {

void transfer(Writer& out, const Joiner& joiner) {
  out(joiner.window, joiner.counts, joiner.clock, joiner.horizon.latest, joiner.horizon.sources,
      joiner.released, joiner.click_order);
  out(std::map(joiner.clicks.begin(), joiner.clicks.end()));  // Sorted: equal states, equal files.
  out(Sparse{std::span(joiner.finished)});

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

void transfer(Reader& in, Joiner& joiner) {
  in(joiner.window, joiner.counts, joiner.clock, joiner.horizon.latest, joiner.horizon.sources,
     joiner.released, joiner.click_order, joiner.clicks);
  read_sparse<std::uint32_t>(in, Joiner::finished_size, [&](std::size_t i, std::uint32_t entry) {
    joiner.finished.resize(Joiner::finished_size);
    joiner.finished[i] = entry;
  });
  joiner.arrived = joiner.released;
  for (ExampleList chunk; !(chunk = in.take<ExampleList>()).examples.empty();) {
    joiner.arrived += chunk.examples.size();
    joiner.spool->push(std::move(chunk));
  }
}

namespace {

/// The sections after the settings, but for those that belong to one daemon's streams.
void list_learned(auto& section, Is<State> auto& state, Is<Model> auto& model) {
  using enum Need;
  list_sections(section, model);
  section("names", optional, state.names);
  section("recent events", optional, state.recent);
  section("sampler", required, state.sampler);
  section("guard", required, state.guard, state.set_aside, state.parked);
  section("weigher", required, state.weigher);
  section("as served", optional, state.label_delay, state.as_served);
  section("quality", optional, state.quality);
  section("slices", optional, state.slices);
  section("health", optional, state.record, state.pace);
}

void list_streams(auto& section, auto&& counts, auto&& positions, auto&& joiner) {
  section("counts", Need::required, counts);
  section("positions", Need::required, positions);
  section.when(!positions.landmarks.empty(), "landmarks", Need::optional, positions.landmarks);
  section("join", Need::required, joiner);
}

State read_current_state(Reader& in, std::unique_ptr<Spool> spool) {
  std::optional<State> state;
  read_sections(in, [&](SectionReader& section) {
    if (state) {
      list_learned(section, *state, state->model);
      list_streams(section, state->counts, state->positions, state->joiner);
      return;
    }
    FeatureSettings features;
    OptimizerSettings optimizer;
    section("settings", Need::required, features, optimizer);
    if (!section.known()) return;
    state = State{.model = Model(std::move(features), optimizer),
                  .joiner = {.spool = std::move(spool)}};
  });
  in.require(state.has_value(), "no settings");
  return std::move(*state);
}

}  // namespace

void write_state(const State& state, const Model& model, const ByteSink& sink, Contents contents) {
  const auto list = [&](SectionWriter& section) {
    section("settings", Need::required, model.features(), model.optimizer());
    list_learned(section, state, model);
    if (contents == Contents::everything) {
      return list_streams(section, state.counts, state.positions, state.joiner);
    }
    Counts counts = state.counts;
    counts.received -= state.joiner.pending();
    list_streams(section, counts, Positions{},
                 Joiner{.window = state.joiner.window, .counts = state.joiner.counts});
  };
  write_framed(model_format, sink, [&](Writer& out) { write_sections(out, list); });
}

State read_state(const ByteSource& source, std::unique_ptr<Spool> spool) {
  std::optional<State> state;
  try {
    read_framed(model_format, source, [&](Reader& in, std::uint32_t version) {
      state = (version == 1 ? v1::read_state : read_current_state)(in, std::move(spool));
      in.require(std::isfinite(state->model.bias()), "a bias that is not finite");
    });
    state->check(state->settings());
  } catch (const UsageError& error) {
    throw Damage("it has impossible settings: {}", error.what());
  }
  return std::move(*state);
}

}  // namespace clickodds
