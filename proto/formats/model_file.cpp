#include "proto/formats/model_file.hpp"

#include <map>
#include <optional>

#include "core/learning/model_set.hpp"
#include "proto/formats/layout.hpp"
#include "proto/formats/model_layout.hpp"
#include "proto/formats/v1.hpp"

namespace clickodds {

namespace {

/// A queue that the data directory holds, but for its two ends.
template <class Queue>
struct Shelved {
  Queue& queue;
  Shelf shelf;
  bool resumes = false;  ///< When it is read: whether to go on from those files.
  bool left_behind = false;
};

constexpr Maturing<std::string_view> maturing_names = {"maturing 1", "maturing 2"};
constexpr Maturing<std::string_view> shelved_names = {"shelved 1", "shelved 2"};
constexpr Maturing<std::string_view> checksums_names = {"checksums 1", "checksums 2"};

ExampleList rest_of_front(const ImpressionQueue& queue) {
  ExampleList rest;
  for (auto at = queue.cursor; queue.front.has(at);) rest.add(queue.front.next(at));
  return rest;
}

void require_stamps(Reader& in, const ExampleList& chunk) {
  in.require(chunk.stamps.size() == chunk.examples.size(), "impressions without their times");
}

void transfer(Writer& out, const Shelved<const ImpressionQueue>& part) {
  const ImpressionQueue& queue = part.queue;
  out(queue.arrived, queue.released, rest_of_front(queue), queue.back, part.shelf.first,
      part.shelf.end);
}

void transfer(Reader& in, Shelved<ImpressionQueue>& part) {
  ImpressionQueue read{};
  in(read.arrived, read.released, read.front, read.back, part.shelf.first, part.shelf.end);
  require_stamps(in, read.front);
  require_stamps(in, read.back);
  part.left_behind = !part.resumes;
  if (part.left_behind) return;
  ImpressionQueue& queue = part.queue;
  in.require(queue.spool->resume(part.shelf), "waiting impressions whose files are missing");
  read.chunk_bytes = queue.chunk_bytes;
  read.spool = std::move(queue.spool);
  queue = std::move(read);
}

}  // namespace

void transfer(Writer& out, const ImpressionQueue& queue) {
  const auto write_chunk = [&](const ExampleList& chunk) {
    if (!chunk.examples.empty()) out(chunk);
  };
  out(queue.released);
  write_chunk(rest_of_front(queue));
  queue.spool->for_each(write_chunk);
  write_chunk(queue.back);
  out(ExampleList{});
}

void transfer(Reader& in, ImpressionQueue& queue) {
  in(queue.released);
  queue.arrived = queue.released;
  for (ExampleList chunk; !(chunk = in.take<ExampleList>()).examples.empty();) {
    require_stamps(in, chunk);
    queue.arrived += chunk.examples.size();
    queue.spool->push(std::move(chunk));
  }
}

void transfer(Writer& out, const Joiner& joiner) {
  out(joiner.window, joiner.counts, joiner.clock, joiner.horizon, joiner.undecided,
      joiner.click_order);
  out(std::map(joiner.clicks.begin(), joiner.clicks.end()));  // Sorted: equal states, equal files.
  out(Sparse{std::span(joiner.finished)}, joiner.waiting);
}

void transfer(Reader& in, Joiner& joiner) {
  in(joiner.window, joiner.counts, joiner.clock, joiner.horizon, joiner.undecided,
     joiner.click_order, joiner.clicks);
  read_sparse<std::uint32_t>(in, Joiner::finished_size, [&](std::size_t i, std::uint32_t entry) {
    joiner.finished.resize(Joiner::finished_size);
    joiner.finished[i] = entry;
  });
  in(joiner.waiting);
}

namespace {

/// The sections after the settings and the model, but for those that belong to one daemon's
/// streams.
void list_learned(auto& section, Is<State> auto& state) {
  using enum Need;
  section("names", optional, state.names);
  section("sampler", required, state.sampler);
  section.when(state.upstream_r != 1, "upstream r", required, state.upstream_r);
  section("guard", required, state.guard, state.set_aside, state.parked);
  section("weigher", required, state.weigher);
  section("repeats", optional, state.repeats);
  section("as served", optional, state.label_delay, state.as_served);
  section("blind share", optional, state.model.head.blind_share);
  section("quality", optional, state.quality);
  section("slices", optional, state.slices);
  section("health", optional, state.monitor.record, state.monitor.pace);
  section("leaks", optional, state.monitor.leaks, state.monitor.in_hold);
  section.when(state.joiner.attribution.on(), "attribution", required, state.joiner.attribution);
}

void list_streams(auto& section, auto&& counts, auto&& positions, auto&& joiner) {
  section("counts", Need::required, counts);
  section("positions", Need::required, positions);
  section.when(!positions.landmarks.empty(), "landmarks", Need::optional, positions.landmarks);
  section.when(!positions.requests.order.empty(), "requests", Need::optional, positions.requests);
  section.when(positions.first_model.has_value(), "first model", Need::optional,
               positions.first_model);
  section("join", Need::required, joiner);
  section.when(counts.passed_over + joiner.unconditioned > 0, "passed over", Need::optional,
               counts.passed_over, joiner.unconditioned);
  section.when(!joiner.conditions.order.empty(), "conditions", Need::required, joiner.conditions);
  section.when(joiner.lag.seconds > 0, "lag", Need::optional, joiner.lag.seconds, joiner.lag.until);
  section.when(joiner.repeated > 0, "repeated impressions", Need::optional, joiner.repeated);
}

void list_maturing(SectionWriter& section, const Joiner& joiner, Contents contents) {
  for (std::size_t i = 0; i < joiner.maturing.size(); ++i) {
    const ImpressionQueue& queue = joiner.maturing[i];
    if (queue.size() == 0) continue;
    if (const auto shelf =
            contents == Contents::checkpoint ? queue.spool->shelve() : std::nullopt) {
      section(checksums_names[i], Need::optional, shelf->checksums);
      section(shelved_names[i], Need::required, Shelved<const ImpressionQueue>{queue, *shelf});
    } else {
      section(maturing_names[i], Need::required, queue);
    }
  }
}

/// Whether a file needs the state's `stream`, which is mostly what its models' roles imply.
bool says_more_than_roles(const State& state, bool alone) {
  if (!state.stream) return false;
  Outcomes implied = Outcomes::of(state.role);
  for (const State& other : state.named) {
    if (!alone) implied.add(other.role);
  }
  return state.stream->of_label != implied.of_label ||
         !std::ranges::includes(implied.known, state.stream->known);
}

void list_state(SectionWriter& section, const State& state, Contents contents) {
  const bool alone = contents == Contents::one_model;
  const ModelRole role =
      alone ? ModelRole{.outcome = state.role.outcome, .given = state.role.given} : state.role;
  const std::uint32_t number = alone ? 0 : state.joiner.number;
  section("settings", Need::required, state.model.features(), state.model.optimizer());
  section.when(role != ModelRole{} || number != 0, "role", Need::required, role, number);
  section.when(role.is_default() && says_more_than_roles(state, alone), "outcomes", Need::optional,
               state.stream);
  section.when(!role.from.empty(), "contest", Need::optional, state.contest);
  list_sections(section, state.model);
  list_learned(section, state);
  section.when(contents == Contents::checkpoint, "rates", Need::optional, state.monitor.rates);
  section.when(contents == Contents::checkpoint, "backfill", Need::optional, state.backfill);
  if (contents == Contents::everything || contents == Contents::checkpoint) {
    list_streams(section, state.counts, state.positions, state.joiner);
    list_maturing(section, state.joiner, contents);
  } else {
    Counts counts = state.all_counts();
    counts.received -= state.joiner.pending();
    list_streams(section, counts, Positions{},
                 Joiner{.window = state.joiner.window, .counts = state.joiner.counts});
  }
  section.when(state.counts.restarts != state.model.head.restarts, "restarts", Need::optional,
               state.counts.restarts);
  if (alone) return;
  for (const State& other : state.named) {
    section.nest(named_model_section, Need::required,
                 [&](SectionWriter& inner) { list_state(inner, other, contents); });
  }
}

/// It comes before all that is in the joiner, whose spools it chooses.
void read_role(Reader& in, State& state, Contents contents) {
  in(state.role);
  const auto number = in.take<std::uint32_t>();
  in.require(number < max_models, "an impossible number of a joiner");
  if (contents != Contents::one_model) state.joiner = Joiner::with(state.joiner.spools(number));
}

/// `read_named` is empty within a named model, which can have no others.
State read_sections_of_state(Reader& in, Spools spools, Contents contents,
                             four_lanes::Table& old_weights,
                             const std::function<void(Reader&, State&)>& read_named = {}) {
  std::optional<State> state;
  bool left_behind = false;
  Maturing<Shelf> shelves;
  std::optional<std::uint64_t> restarts;  // Unless the file says otherwise, those of its model.
  read_sections(in, [&](SectionReader& section) {
    if (state) {
      if (in.version == 2) {
        v2::read_model_section(section, state->model, old_weights);
      } else {
        list_sections(section, state->model);
      }
      if (Reader* const role = section.open("role")) read_role(*role, *state, contents);
      section("outcomes", Need::optional, state->stream);
      section("contest", Need::optional, state->contest);
      if (Reader* const nested = read_named ? section.open(named_model_section) : nullptr)
        read_named(*nested, *state);
      list_learned(section, *state);
      if (contents == Contents::checkpoint) section("rates", Need::optional, state->monitor.rates);
      if (contents == Contents::checkpoint) section("backfill", Need::optional, state->backfill);
      list_streams(section, state->counts, state->positions, state->joiner);
      if (Reader* const count = section.open("restarts")) restarts = count->take<std::uint64_t>();
      for (std::size_t i = 0; ImpressionQueue& queue : state->joiner.maturing) {
        section(checksums_names[i], Need::optional, shelves[i].checksums);
        Shelved<ImpressionQueue> shelved{queue, shelves[i], contents == Contents::checkpoint};
        section(maturing_names[i], Need::required, queue);
        section(shelved_names[i++], Need::required, shelved);
        left_behind |= shelved.left_behind;
      }
      return;
    }
    FeatureSettings features;
    OptimizerSettings optimizer;
    section("settings", Need::required, features, optimizer);
    if (!section.known()) return;
    state = State{.model = Model(std::move(features), optimizer),
                  .joiner = Joiner::with(std::move(spools))};
  });
  in.require(state.has_value(), "no settings");
  state->counts.restarts = restarts.value_or(state->model.head.restarts);
  if (left_behind) state->counts.received -= std::exchange(state->joiner.undecided, 0);
  return std::move(*state);
}

void check_read_state(Reader& in, const State& state) {
  in.require(std::isfinite(state.model.weights().mix.bias()), "a bias that is not finite");
  check_role(state.role);
  if (state.stream) {
    in.require(state.stream->known.contains(state.stream->of_label), "a label of no outcome");
    for (const std::string& outcome : state.stream->known) check_role({.outcome = outcome});
  }
  state.check(state.settings());
}

/// Of a named model that is left out, its outcome still says what the stream's lines mean.
void skip_named_model(Reader& in, State& state) {
  if (!state.stream) state.stream = Outcomes::of(state.role);
  read_sections(in, [&](SectionReader& section) {
    if (Reader* const role = section.open("role")) state.stream->add(role->take<ModelRole>());
    section.skip();
  });
}

void read_named_model(Reader& in, State& state, Contents contents) {
  if (contents == Contents::one_model) return skip_named_model(in, state);
  four_lanes::Table unused;
  State other = read_sections_of_state(in, state.joiner.spools(0), contents, unused);
  check_read_state(in, other);
  check_new_role(state, other.role);
  for (const State* earlier : std::as_const(state).models())
    in.require(earlier->joiner.number != other.joiner.number, "two joiners with one number");
  state.named.push_back(std::move(other));
}

}  // namespace

void write_state(const State& state, const ByteSink& sink, Contents contents) {
  write_framed(model_format, sink, [&](Writer& out) {
    write_sections(out, [&](SectionWriter& section) { list_state(section, state, contents); });
  });
}

State read_state(const ByteSource& source, Spools spools, Contents contents) {
  std::optional<State> state;
  try {
    read_framed(model_format, source, [&](Reader& in, std::uint32_t version) {
      four_lanes::Table old_weights;
      const auto read_named = [&](Reader& nested, State& first) {
        read_named_model(nested, first, contents);
      };
      state = version == 1 ? v1::read_state(in, std::move(spools), old_weights)
                           : read_sections_of_state(in, std::move(spools), contents, old_weights,
                                                    read_named);
      if (version == 1) state->counts.restarts = state->model.head.restarts;
      if (version <= 2) {
        NameSet fields;
        state->names.add_fields_to(fields);
        four_lanes::fold(old_weights, fields.size(), state->model);
      }
      in.require(state->role.is_default() && state->role.from.empty(), "no default model");
      check_read_state(in, *state);
    });
  } catch (const UsageError& error) {
    throw Damage("it has impossible settings: {}", error.what());
  }
  return std::move(*state);
}

}  // namespace clickodds
