#include "server/engine/named_models.hpp"

#include "core/base/failure.hpp"
#include "core/learning/model_set.hpp"
#include "server/engine/memory.hpp"

namespace clickodds {
namespace {

Spools unused_spools(const State& state) {
  std::set<std::uint32_t> used;
  for (const State* model : state.models()) used.insert(model->joiner.number);
  std::uint32_t number = 0;
  while (used.contains(number)) ++number;
  return state.joiner.spools(number);
}

/// Both must get the same labels at the same time, or they could not be compared.
void require_windows_of(const State& origin, const RunSettings& settings) {
  if (settings.join_window == origin.joiner.window &&
      settings.attribution.window == origin.joiner.attribution.settings.window &&
      settings.label_delay == origin.label_delay)
    return;
  throw UsageError(
      "a copy has the label delay and the windows of {}, so that they can be compared: leave those "
      "out",
      origin.role.name);
}

/// Without the impressions that wait for the join window, it would be behind its origin by those.
State copy_of(const State& state, const State& origin, ModelOptions options) {
  if (!options.model.empty()) throw UsageError("from and model each give a start: leave one out");
  options.from.reset();
  options.change_features = true;
  const RunSettings settings = settings_to_resume(origin, options, "the model " + origin.role.name);
  require_windows_of(origin, settings);
  const FeatureSettings features = options.features.over(origin.model.features());
  features.validate();
  require_room(state, nullptr, features);

  std::string file;
  write_state(origin, [&](std::string_view bytes) { file += bytes; }, Contents::one_model);
  State copy = read_state(source_of(file), unused_spools(state), Contents::one_model);
  copy.joiner.copy_waiting_from(origin.joiner);
  copy.counts.received += copy.joiner.pending();
  copy.quality = copy.as_served = {};
  copy.configure(settings);
  change_in_place(state, copy, options.features);
  return copy;
}

/// It reads the stream as the default model does, and samples so if it predicts the same.
State untrained_beside(const State& state, const ModelRole& role, const ModelOptions& options) {
  FeatureSettings features = state.model.features();
  features.vocabularies.clear();
  features.spelling.by_value = true;
  features = options.features.over(features);
  features.validate();
  require_room(state, nullptr, features);

  RunSettings settings = state.settings();
  if (role.outcome != state.role.outcome || role.given != state.role.given) {
    settings.sampling = {.seed = settings.sampling.seed};
    settings.attribution = {};
  }
  std::erase_if(settings.monitor,
                [&](const auto& field) { return features.ignore.contains(field); });
  const OptimizerSettings optimizer =
      options.optimizer ? OptimizerSettings{} : state.model.optimizer();
  State model{.model = Model(features, optimizer_over(optimizer, options)),
              .joiner = Joiner::with(unused_spools(state))};
  model.configure(run_settings_over(settings, options));
  return model;
}

State loaded_beside(const State& state, ModelOptions options) {
  if (!options.join_window) options.join_window = state.joiner.window;
  State model = open_state(options, unused_spools(state), Contents::one_model);
  require_room(state, nullptr, model.model.features());
  model.model.head.pretrained |= model.model.head.clicks > 0;
  return model;
}

bool resume_declared(State& state, State& model, const ModelOptions& said, std::string_view where) {
  const ModelOptions options = after_promotions(model, said);
  const RunSettings settings = settings_to_resume(model, options, where);
  bool changed = settings != model.settings();
  if (changed) model.configure(settings);
  changed |= forget_promotions(model, said);
  if (!change_in_place(state, model, options.features)) return changed;
  restart_contests(state, model.role.name);
  return true;
}

/// Adds the model, after those that it needs. `seeking` are the models that wait for it.
void add_declared(State& state, const NamedOptions& declared, const std::string& name,
                  NameSet seeking = {}) {
  if (state.find(name) != nullptr) return;
  if (!seeking.insert(name).second)
    throw UsageError("from or given makes a loop through the model {}", name);
  const ModelOptions& options = declared.at(name);
  for (const auto& [other, its] : declared) {
    const bool predicts_given = its.outcome && its.outcome == options.given && !its.from;
    if (other == options.from || (predicts_given && other != name))
      add_declared(state, declared, other, seeking);
  }
  try {
    state.named.push_back(new_model(state, name, options));
  } catch (const UsageError& wrong) {
    throw UsageError("[models.{}]: {}", name, wrong.what());
  }
}

}  // namespace

State new_model(const State& state, const std::string& name, const ModelOptions& options) {
  ModelRole role{.name = name, .from = options.from.value_or("")};
  const State* const origin = state.find(role.from);
  role.outcome = options.outcome.value_or(origin != nullptr ? origin->role.outcome : role.outcome);
  role.given = options.given.value_or(origin != nullptr ? origin->role.given : "");
  check_new_role(state, role);
  State model = origin != nullptr       ? copy_of(state, *origin, options)
                : options.model.empty() ? untrained_beside(state, role, options)
                                        : loaded_beside(state, options);
  if (!options.model.empty()) {
    role = {name, model.role.outcome, model.role.given};
    check_new_role(state, role);
  }
  if (model.model.features().flatten != state.model.features().flatten)
    throw UsageError("all models read the same lines, so --flatten must be the same for all");
  model.role = role;
  model.upstream_r = state.upstream_r;
  return model;
}

ModelOptions after_promotions(const State& saved, ModelOptions options) {
  const std::optional<FeatureSettings>& before = saved.role.before_promotion;
  if (before && options.features.over(*before) == *before) options.features = {};
  return options;
}

bool forget_promotions(State& saved, const ModelOptions& options) {
  std::optional<FeatureSettings>& before = saved.role.before_promotion;
  if (!before || options.features.over(*before) == *before) return false;
  before.reset();
  return true;
}

void check_declared(const State& state, const NamedOptions& declared, std::string_view where) {
  for (const auto& [name, options] : declared) {
    const State* const model = state.find(name);
    if (model == nullptr) continue;
    const RunSettings settings = settings_to_resume(*model, after_promotions(*model, options),
                                                    fmt::format("the model {} in {}", name, where));
    const State* const origin = state.find(model->role.from);
    if (origin != nullptr &&
        (options.join_window || options.attribution_window || options.label_delay))
      require_windows_of(*origin, settings);
  }
}

bool declare_models(State& state, const NamedOptions& declared, std::string_view where) {
  check_declared(state, declared, where);
  bool changed = false;
  for (State& model : state.named) {
    const auto said = declared.find(model.role.name);
    ModelOptions options = said != declared.end() ? said->second : ModelOptions{};
    if (const State* const origin = state.find(model.role.from)) {
      options.label_delay = origin->label_delay;
      options.join_window = origin->joiner.window;
      options.attribution_window = origin->joiner.attribution.settings.window;
    }
    changed |= resume_declared(state, model, options, where);
  }
  const std::size_t before = state.named.size();
  for (const auto& [name, options] : declared) add_declared(state, declared, name);
  return changed || state.named.size() > before;
}

}  // namespace clickodds
