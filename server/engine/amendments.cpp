#include "server/engine/amendments.hpp"

#include "core/base/text.hpp"
#include "core/learning/model_set.hpp"
#include "server/engine/named_models.hpp"
#include "server/engine/replacement.hpp"

namespace clickodds {
namespace {

std::string log_prefix(std::string_view name) {
  return name == default_model ? "" : fmt::format("model {}: ", name);
}

/// Windows that drop waiting impressions could not be put back if the disk then failed.
void check_new_windows(const State& whole, const State& model, const RunSettings& next) {
  const Joiner& joiner = model.joiner;
  const bool keeps_windows = next.join_window == joiner.window &&
                             next.attribution.window == joiner.attribution.settings.window;
  if (whole.is_in_contest(model.role.name) &&
      (!keeps_windows || next.label_delay != model.label_delay)) {
    throw UsageError(
        "a copy and its origin have the same windows and label delay: delete the copy first, or "
        "change the origin's in the flags or the configuration file, and restart");
  }
  if (joiner.changes_looks(next.join_window, next.attribution)) {
    throw UsageError(
        "these windows would drop the impressions that wait for a later look, which only a start "
        "does: set them in the flags or the configuration file");
  }
}

}  // namespace

NoSuchModel::NoSuchModel(std::string_view name)
    : Failure("there is no model {}: /v1/models lists them", excerpt(name)) {}

/// The state then has no writer, so it is read without a lock.
const State& Amendments::settled(std::string_view name) {
  pipeline_.drain();
  const State* const model = live_.state().find(name);
  if (model == nullptr) throw NoSuchModel(name);
  return *model;
}

Saved Amendments::commit(std::string_view name, const Amendment& amendment, Saved saved) {
  pipeline_.call_between_batches([&] {
    live_.amend(amendment, [&] {
      if (checkpoints_ != nullptr) saved.checkpoint = checkpoints_->take_amended();
    });
  });
  decoders_.adopt_models();
  if (const State* const model = live_.state().find(name))
    saved.version = model->model.head.version;
  return saved;
}

void Amendments::tell(std::string_view name, Mark kind, const std::string& message) {
  telemetry_.of(name, live_.find(name))->mark(kind, message);
}

Saved Amendments::swap_in(const State& model, std::optional<Revision> revision,
                          const RunSettings& settings) {
  const std::string name = model.role.name;
  const RunSettings before = model.settings();
  const bool reconfigures = settings != before;
  Saved saved;
  if (revision) revision->model.head.version = model.model.head.version + 1;
  if (revision && checkpoints_ != nullptr) saved.undo = checkpoints_->take_for_undo();
  const auto apply = [&](State& state) {
    State& own = *state.find(name);
    if (reconfigures) own.configure(settings);
    if (revision) revision->swap_with(own);
    restart_contests(state, name);
  };
  const auto undo = [&](State& state) {
    State& own = *state.find(name);
    if (revision) revision->swap_with(own);
    if (reconfigures) own.configure(before);
  };
  return commit(name, {apply, undo}, saved);
}

Saved Amendments::change_settings(std::string_view name, ModelOptions options) {
  const State& model = settled(name);
  options.change_features = true;
  const RunSettings settings =
      settings_to_resume(model, options, fmt::format("the model {}", name));
  check_new_windows(live_.state(), model, settings);
  const FeatureSettings features = options.features.over(model.model.features());
  if (features == model.model.features()) {
    if (settings == model.settings()) return {.version = model.model.head.version};
    const Saved saved = swap_in(model, std::nullopt, settings);
    tell(name, Mark::change, "The settings were changed.");
    return saved;
  }
  for (const std::string& field : settings.monitor) {
    if (features.ignore.contains(field) && options.monitor)
      throw UsageError("monitor names {}, which would be ignored", field);
  }
  const std::string what = describe_change(model.model.features(), features);
  const Saved saved = swap_in(model, checked_change(live_.state(), model, features), settings);
  announce(Severity::info, "{}model version {} has other features: {}", log_prefix(name),
           saved.version, what);
  tell(name, Mark::change, fmt::format("The features were changed: {}.", what));
  return saved;
}

Saved Amendments::replace_model(std::string_view name, std::string_view file) {
  const State& model = settled(name);
  const auto read = [&] {
    try {
      return read_state(source_of(file), Spools::discarding(), Contents::one_model);
    } catch (const Damage& damage) {
      throw UsageError("cannot load that model: {}", damage.what());
    }
  };
  State other = read();
  check_model_file(live_.state(), model, other, live_.ready_after());
  other.model.head.pretrained = true;
  const Saved saved = swap_in(model, adopt_model(model, std::move(other)), model.settings());
  announce(Severity::info, "{}model version {} is from a model file", log_prefix(name),
           saved.version);
  tell(name, Mark::change, "The model was replaced by one from a file.");
  return saved;
}

Saved Amendments::roll_back(std::string_view name, std::optional<std::uint64_t> checkpoint) {
  const State& model = settled(name);
  const Catalog::Files kept = store_->catalog().checkpoints;
  if (!checkpoint && !model.monitor.clicks_have_stopped()) checkpoint = Catalog::newest(kept);
  if (!checkpoint && !model.role.is_default())
    throw NoSuchCheckpoint("name a checkpoint from before the {} events stopped",
                           model.role.outcome);
  if (!checkpoint) checkpoint = checkpoints_->sound();
  if (!checkpoint) throw NoSuchCheckpoint("no warm checkpoint is from before the clicks stopped");
  const std::uint64_t number = *checkpoint;
  if (!kept.contains(number)) throw NoSuchCheckpoint("checkpoint {} is not kept", number);

  const auto revision = [&] {
    State earlier = store_->recall(number);
    State* const other = earlier.find(name);
    if (other == nullptr) throw NoSuchCheckpoint("checkpoint {} has no model {}", number, name);
    check_replacement(live_.state(), model, *other);
    return adopt_model(model, std::move(*other));
  };
  Saved saved = swap_in(model, revision(), model.settings());
  saved.restored = number;
  announce(Severity::info, "{}rolled back to the weights of checkpoint {}", log_prefix(name),
           number);
  tell(name, Mark::rollback, fmt::format("Rolled back to checkpoint {}.", number));
  return saved;
}

Saved Amendments::put_model(const std::string& name, const ModelOptions& options) {
  const State& whole = settled(default_model);
  if (whole.find(name) != nullptr) return change_settings(name, options);
  std::list<State> added;
  added.push_back(new_model(whole, name, options));
  const Saved saved =
      commit(name, {[&](State& state) { state.named.splice(state.named.end(), added); },
                    [](State& state) { state.named.pop_back(); }});
  announce(Severity::info, "the model {} was added", name);
  tell(default_model, Mark::change, fmt::format("The model {} was added.", name));
  return saved;
}

Saved Amendments::delete_model(std::string_view name) {
  const State& model = settled(name);
  check_removal(live_.state(), model);
  std::list<State> removed;
  std::list<State>::iterator after;
  const auto apply = [&](State& state) {
    after = std::ranges::find(state.named, &model, [](const State& one) { return &one; });
    removed.splice(removed.end(), state.named, after++);
  };
  const Saved saved =
      commit(name, {apply, [&](State& state) { state.named.splice(after, removed); }},
             {.version = model.model.head.version});
  announce(Severity::info, "the model {} was deleted", name);
  tell(default_model, Mark::change, fmt::format("The model {} was deleted.", name));
  return saved;
}

Saved Amendments::promote(std::string_view name) {
  const std::string origin = settled(name).role.from;
  if (origin.empty())
    throw UsageError("the model {} was not made from another, so it has no place to take", name);
  if (live_.find(origin)->current()->head.warm && !live_.find(name)->current()->head.warm)
    throw UsageError("the model {} has not learned --ready-after clicks yet, and {} has", name,
                     origin);
  const auto trade = [&](State& state) {
    State& copy = *state.find(name);
    trade_places(copy, *state.find(origin));
    restart_contests(state, name, &copy);
    restart_contests(state, origin, &copy);
  };
  const Saved saved = commit(origin, {trade, trade});
  const std::string message = fmt::format("The models {} and {} traded places.", name, origin);
  announce(Severity::info, "the models {} and {} traded places", name, origin);
  tell(name, Mark::change, message);
  tell(origin, Mark::change, message);
  return saved;
}

}  // namespace clickodds
