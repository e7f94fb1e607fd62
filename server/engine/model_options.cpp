#include "server/engine/model_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/failure.hpp"
#include "core/learning/model_set.hpp"
#include "server/engine/memory.hpp"
#include "server/io/model_files.hpp"

namespace clickodds {
namespace {

void replace_names(NameSet& names, const std::vector<std::string>& given) {
  if (!given.empty()) names = {given.begin(), given.end()};
  names.erase("");
}

void add_cross(FeatureSettings& settings, const std::string& cross) {
  if (cross.empty()) return;
  if (cross == "all" || cross == "auto") {
    (cross == "all" ? settings.cross_all : settings.cross_auto) = true;
    return;
  }
  const std::size_t colon = cross.find(':');
  if (colon == 0 || colon >= cross.size() - 1 || cross.find(':', colon + 1) != cross.npos) {
    throw UsageError("--cross takes two fields, as in site:ad, or auto, or all; not {}", cross);
  }
  const std::string a = cross.substr(0, colon);
  const std::string b = cross.substr(colon + 1);
  settings.crosses.insert(std::minmax(a, b));
}

std::string describe_names(const NameSet& names) {
  return names.empty() ? "(none)" : fmt::format("{}", fmt::join(names, ","));
}

/// The flags that `--change-features` can change, with their values.
std::array<std::pair<std::string_view, std::string>, 8> changeable_flags(
    const FeatureSettings& settings) {
  return {{{"--bits", fmt::to_string(settings.bits)},
           {"--bucket", describe_names(settings.bucket)},
           {"--numeric", describe_names(settings.numeric)},
           {"--ignore", describe_names(settings.ignore)},
           {"--training-only", describe_names(settings.training_only)},
           {"--exact", describe_names(settings.spelling.exact)},
           {"--cross", describe_names(cross_names(settings))},
           {"--interactions", fmt::to_string(settings.interactions)}}};
}

void take_role(ModelRole& role, const ModelOptions& options) {
  role.outcome = options.outcome.value_or(role.outcome);
  role.given = options.given.value_or(role.given);
  check_role(role);
}

}  // namespace

OptimizerSettings optimizer_over(OptimizerSettings base, const ModelOptions& options) {
  return {.kind = options.optimizer.value_or(base.kind),
          .learning_rate = options.learning_rate.value_or(base.learning_rate),
          .l1 = options.l1.value_or(base.l1),
          .l2 = options.l2.value_or(base.l2)};
}

RunSettings run_settings_over(RunSettings base, const ModelOptions& options) {
  SamplingSettings& sampling = base.sampling;
  if (options.r || options.auto_r) sampling.auto_r = options.auto_r;
  sampling.r = options.r.value_or(sampling.r);
  sampling.negatives_per_click = options.negatives_per_click.value_or(sampling.negatives_per_click);
  sampling.adaptive = options.adaptive.value_or(sampling.adaptive);
  sampling.correction = options.correction.value_or(sampling.correction);
  sampling.seed = options.seed.value_or(sampling.seed);
  base.upstream_r = options.upstream_r.value_or(base.upstream_r);
  base.guard.enabled = options.guard.value_or(base.guard.enabled);
  base.guard.patience = options.guard_patience.value_or(base.guard.patience);
  base.join_window = options.join_window.value_or(base.join_window);
  base.attribution = {options.attribution_window.value_or(base.attribution.window),
                      options.early_share.value_or(base.attribution.early_share)};
  if (options.early_share && base.attribution.window == 0)
    throw UsageError("--early-share needs --attribution-window");
  base.label_delay = options.label_delay.value_or(base.label_delay);
  base.monitor = options.monitor.value_or(base.monitor);
  if (options.negatives_per_click && !sampling.auto_r) {
    throw UsageError("--negatives-per-click needs -r auto");
  }
  return base;
}

FeatureSettings FeatureOptions::over(FeatureSettings base) const {
  base.bits = bits.value_or(base.bits);
  base.flatten = flatten.value_or(base.flatten);
  base.interactions = interactions.value_or(base.interactions);
  replace_names(base.bucket, bucket);
  replace_names(base.numeric, numeric);
  replace_names(base.ignore, ignore);
  replace_names(base.training_only, training_only);
  replace_names(base.spelling.exact, exact);
  if (!cross.empty()) {
    base.cross_all = base.cross_auto = false;
    base.crosses.clear();
  }
  for (const std::string& pair : cross) add_cross(base, pair);
  if (base.cross_all) base.crosses.clear();
  base.cross_auto &= !base.cross_all;
  return base;
}

NameSet cross_names(const FeatureSettings& settings) {
  if (settings.cross_all) return {"all"};
  NameSet pairs;
  if (settings.cross_auto) pairs.insert("auto");
  for (const auto& [a, b] : settings.crosses) pairs.insert(fmt::format("{}:{}", a, b));
  return pairs;
}

std::string describe_change(const FeatureSettings& from, const FeatureSettings& to) {
  const auto before = changeable_flags(from);
  std::vector<std::string> changes;
  for (std::size_t i = 0; const auto& [flag, value] : changeable_flags(to)) {
    const std::string& old = before[i++].second;
    if (old != value) changes.push_back(fmt::format("{} {} in place of {}", flag, value, old));
  }
  return fmt::format("{}", fmt::join(changes, ", "));
}

Revision checked_change(const State& whole, const State& state, const FeatureSettings& settings) {
  settings.validate();
  require_room(whole, &state, settings);
  return change_features(state, settings);
}

bool change_in_place(const State& whole, State& state, const FeatureOptions& options) {
  const FeatureSettings features = options.over(state.model.features());
  if (features == state.model.features()) return false;
  checked_change(whole, state, features).swap_with(state);
  ++state.model.head.version;
  return true;
}

RunSettings settings_to_resume(const State& saved, const ModelOptions& options,
                               std::string_view where) {
  const auto compare = [&](std::string_view flag, const auto& before, const auto& now,
                           std::string_view advice = "") {
    if (before == now) return;
    throw UsageError("{} was learned with {} {}, and cannot go on with {} {}{}", where, flag,
                     before, flag, now, advice);
  };
  const auto compare_name = [&](std::string_view flag, const std::string& before, const auto& now) {
    if (now) compare(flag, before.empty() ? "(none)" : before, now->empty() ? "(none)" : *now);
  };
  compare_name("--outcome", saved.role.outcome, options.outcome);
  compare_name("--given", saved.role.given, options.given);
  compare_name("from", saved.role.from, options.from);
  const FeatureSettings& old_features = saved.model.features();
  const FeatureSettings features = options.features.over(old_features);
  compare("--flatten", old_features.flatten, features.flatten);
  const auto old_flags = changeable_flags(old_features);
  for (std::size_t i = 0; const auto& [flag, value] : changeable_flags(features)) {
    if (options.change_features) break;
    compare(flag, old_flags[i++].second, value, ": leave that out, or say --change-features");
  }

  const OptimizerSettings& old_optimizer = saved.model.optimizer();
  const OptimizerSettings optimizer = optimizer_over(old_optimizer, options);
  const auto name = [](Optimizer kind) { return optimizer_names[static_cast<std::size_t>(kind)]; };
  compare("--optimizer", name(old_optimizer.kind), name(optimizer.kind));
  optimizer.validate();
  compare("--learning-rate", old_optimizer.rate(), optimizer.rate());
  compare("--l1", old_optimizer.l1, optimizer.l1);
  compare("--l2", old_optimizer.l2, optimizer.l2);

  RunSettings next = run_settings_over(saved.settings(), options);
  saved.check(next);
  return next;
}

State open_state(const ModelOptions& options, Spools spools, Contents contents) {
  if (options.model.empty()) {
    State state{.model = Model(options.features.over(), optimizer_over({}, options)),
                .joiner = Joiner::with(std::move(spools))};
    state.configure(run_settings_over({}, options));
    take_role(state.role, options);
    return state;
  }
  // A model file may have been learned from other streams, which these need not be thinned like.
  State state = load_model(options.model, std::move(spools), contents);
  state.positions = {};
  // A file that was learned without --outcome does not say what its label was.
  if (state.role == ModelRole{} && state.named.empty()) take_role(state.role, options);
  state.sampler.settings = {.seed = state.sampler.settings.seed};
  state.upstream_r = 1;
  state.configure(settings_to_resume(state, options, options.model));
  if (change_in_place(state, state, options.features)) restart_contests(state, default_model);
  return state;
}

}  // namespace clickodds
