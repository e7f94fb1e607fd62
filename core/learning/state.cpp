#include "core/learning/state.hpp"

#include <algorithm>

#include "core/base/failure.hpp"

namespace clickodds {

void Positions::advance(const Origin& origin) {
  if (origin.request) requests.put(*origin.request);
  if (origin.kind == Origin::Kind::partition && origin.position != Origin::nowhere) {
    partitions[origin.name] = origin.position;
    if (origin.landmark) landmarks[origin.name] = *origin.landmark;
  }
  if (origin.kind != Origin::Kind::producer) return;
  producers[origin.name] = {origin.position, ++updates};
  if (producers.size() > max_producers) {
    producers.erase(std::ranges::min_element(
        producers, {}, [](const auto& producer) { return producer.second.last_heard; }));
  }
}

std::uint64_t Positions::lines_of(std::string_view producer) const {
  const auto found = producers.find(producer);
  return found == producers.end() ? 0 : found->second.lines;
}

std::vector<State*> State::models() {
  std::vector all{this};
  for (State& other : named) all.push_back(&other);
  return all;
}

std::vector<const State*> State::models() const {
  std::vector all{this};
  for (const State& other : named) all.push_back(&other);
  return all;
}

const State* State::find(std::string_view name) const {
  if (name == role.name) return this;
  const auto found =
      std::ranges::find_if(named, [&](const State& other) { return other.role.name == name; });
  return found == named.end() ? nullptr : &*found;
}

State* State::find(std::string_view name) {
  return const_cast<State*>(std::as_const(*this).find(name));
}

Outcomes State::outcomes() const {
  Outcomes all = Outcomes::of(role);
  for (const State& other : named) all.add(other.role);
  if (!stream) return all;
  for (const std::string& outcome : stream->known) {
    if (all.known.insert(outcome).second) all.remembered.insert(outcome);
  }
  if (stream->of_label != role.outcome) all.former_label = stream->of_label;
  all.former_label_is_given = !role.given.empty() && role.given == all.former_label;
  return all;
}

void State::remember_outcomes() {
  if (named.empty() && !stream) return;
  const Outcomes now{role.outcome, outcomes().known};
  for (State* one : models()) one->stream = now;
}

bool State::is_in_contest(std::string_view name) const {
  return std::ranges::any_of(named, [&](const State& other) {
    return other.role.from == name || (other.role.name == name && !other.role.from.empty());
  });
}

Counts State::all_counts() const {
  Counts all = counts;
  all.sampled_out += joiner.repeated;
  all.passed_over += joiner.unconditioned;
  return all;
}

RunSettings State::settings() const {
  RunSettings current{
      sampler.settings, guard.settings, joiner.window, {}, label_delay, joiner.attribution.settings,
      upstream_r};
  for (const FieldSlices& monitored : slices) current.monitor.push_back(monitored.field);
  return current;
}

void State::check(const RunSettings& next) const {
  next.sampling.validate();
  if (next.monitor.size() > max_monitored) {
    throw UsageError("--monitor takes at most {} fields, not {}", max_monitored,
                     next.monitor.size());
  }
  for (const std::string& field : next.monitor) {
    if (model.features().ignore.contains(field)) {
      throw UsageError("--monitor {} names a field that --ignore drops", field);
    }
    if (std::ranges::count(next.monitor, field) > 1)
      throw UsageError("--monitor repeats {}", field);
  }
  if (next.join_window == 0 && joiner.pending() > 0) {
    throw UsageError("--join-window cannot be 0 while {} impressions wait for their clicks",
                     joiner.pending());
  }
  if (next.attribution.window == 0) {
    const std::uint64_t maturing = joiner.maturing.front().size() + joiner.maturing.back().size();
    if (maturing == 0) return;
    throw UsageError(
        "--attribution-window cannot be 0 while {} impressions wait for it to end: start from GET "
        "/v1/model, which leaves them behind",
        maturing);
  }
  if (next.join_window == 0 || next.attribution.window <= next.join_window)
    throw UsageError("--attribution-window needs a --join-window that is shorter than it");
  if (next.sampling.correction == Correction::none)
    throw UsageError("--attribution-window needs a --correction, since its labels are incomplete");
}

void State::configure(const RunSettings& next) {
  check(next);
  if (next.monitor != settings().monitor) {
    slices.clear();
    for (const std::string& field : next.monitor) slices.push_back({.field = field});
  }
  sampler.configure(next.sampling);
  upstream_r = next.upstream_r;
  if (joiner.changes_looks(next.join_window, next.attribution)) {
    counts.sampled_out += joiner.undecided;
    model.shift_level(joiner.change_looks(next.join_window, next.attribution, counts.received));
  } else {
    joiner.attribution.configure(next.attribution);
  }
  joiner.window = next.join_window;
  label_delay = next.label_delay;
  guard.settings = next.guard;
  if (!next.guard.enabled && guard.episode.began_as != Guard::Hold::none) guard.accept_change();
}

}  // namespace clickodds
