#include "core/learning/model_set.hpp"

#include <fmt/ranges.h>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"

namespace clickodds {
namespace {

/// Names go into URLs, labels of metrics and the names of files.
void check_plain_name(std::string_view what, std::string_view name) {
  constexpr std::size_t longest = 64;
  const auto is_allowed = [](unsigned char c) {
    return (c < 128 && std::isalnum(c) != 0) || c == '_' || c == '-';
  };
  if (!name.empty() && name.size() <= longest && std::ranges::all_of(name, is_allowed)) return;
  throw UsageError("the name of {} must be 1 to {} letters, digits, _ or -, unlike \"{}\"", what,
                   longest, excerpt(name));
}

/// Whether some chain of models predicts `outcome` given ... given `condition`.
bool depends_on(const State& state, std::string_view outcome, std::string_view condition) {
  return outcome == condition || std::ranges::any_of(state.models(), [&](const State* model) {
           const ModelRole& role = model->role;
           return role.outcome == outcome && !role.given.empty() &&
                  depends_on(state, role.given, condition);
         });
}

/// The outcomes that a named model may be given, without the model `leaving`.
NameSet givable_outcomes(const State& state, const State* leaving = nullptr) {
  NameSet names{std::string(click_outcome)};
  if (!state.role.given.empty()) names.insert(state.role.given);
  for (const State* model : state.models()) {
    if (model != leaving) names.insert(model->role.outcome);
  }
  return names;
}

/// The lines that were received, and are in none of the counts that only rise.
std::uint64_t unsettled_lines(const State& state) {
  return state.joiner.pending() + state.counts.set_aside;
}

/// Counts stay true, and never fall, when other lines take the place of those that were waiting.
void recount(State& state, std::uint64_t unsettled_before) {
  const std::uint64_t now = unsettled_lines(state);
  if (now > unsettled_before) {
    state.counts.received += now - unsettled_before;
  } else {
    state.counts.sampled_out += unsettled_before - now;
  }
}

}  // namespace

void check_role(const ModelRole& role) {
  check_plain_name("a model", role.name);
  check_plain_name("an outcome", role.outcome);
  if (!role.given.empty()) check_plain_name("an outcome", role.given);
  if (role.given == role.outcome)
    throw UsageError("given makes a loop: {} cannot be given itself", role.outcome);
}

void check_new_role(const State& state, const ModelRole& role) {
  check_role(role);
  if (state.find(role.name) != nullptr) throw UsageError("there is a model {} already", role.name);
  if (state.named.size() + 1 >= max_models)
    throw UsageError("the limit is {} models, with the default one: delete one first", max_models);
  if (!role.from.empty() && state.find(role.from) == nullptr)
    throw UsageError("from names {}, but there is no such model", excerpt(role.from));
  if (role.given.empty()) return;
  if (const NameSet known = givable_outcomes(state); !known.contains(role.given)) {
    throw UsageError("given names the unknown outcome {}: add a model for that first, or use {}",
                     role.given, fmt::join(known, " or "));
  }
  if (depends_on(state, role.given, role.outcome)) {
    throw UsageError("given makes a loop: {0} cannot be given {1}, since {1} is given {0}",
                     role.outcome, role.given);
  }
}

void check_removal(const State& state, const State& model) {
  if (&model == &state) throw UsageError("the default model cannot be deleted");
  const NameSet left = givable_outcomes(state, &model);
  for (const State& other : state.named) {
    const ModelRole& role = other.role;
    if (role.from == model.role.name)
      throw UsageError("the model {} is compared with {}: delete that copy first", role.name,
                       role.from);
    if (&other != &model && !role.given.empty() && !left.contains(role.given)) {
      throw UsageError("the model {} is given {}, which no other model would have: delete it first",
                       role.name, role.given);
    }
  }
}

void trade_places(State& copy, State& origin) {
  const std::uint64_t version = std::max(copy.model.head.version, origin.model.head.version) + 1;
  const std::array unsettled = {unsettled_lines(copy), unsettled_lines(origin)};
  for (State* state : {&copy, &origin}) {
    std::optional<FeatureSettings>& before = state->role.before_promotion;
    if (!before) before = state->model.features();
  }
  const auto learned = [](State& s) {
    return std::tie(s.model, s.names, s.sampler, s.weigher, s.repeats, s.label_delay, s.quality,
                    s.as_served, s.slices, s.guard, s.set_aside, s.parked, s.counts.set_aside,
                    s.joiner, s.monitor.record, s.monitor.pace, s.monitor.leaks, s.monitor.in_hold);
  };
  const auto counted = [](State& s) {
    return std::tie(s.joiner.counts, s.joiner.repeated, s.joiner.unconditioned, s.guard.holds);
  };
  auto own = learned(copy);
  auto theirs = learned(origin);
  own.swap(theirs);
  auto own_counts = counted(copy);
  auto their_counts = counted(origin);
  own_counts.swap(their_counts);
  for (std::size_t i = 0; State* state : {&copy, &origin}) {
    recount(*state, unsettled[i++]);
    state->model.head.version = version;
    if (state->role.before_promotion == state->model.features())
      state->role.before_promotion.reset();
  }
  copy.contest.reverse();
}

void restart_contests(State& state, std::string_view name, const State* except) {
  for (State& other : state.named) {
    if (&other != except && (other.role.name == name || other.role.from == name))
      other.contest = {};
  }
}

}  // namespace clickodds
