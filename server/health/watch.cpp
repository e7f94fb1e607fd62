#include "server/health/watch.hpp"

#include "server/reports/stats.hpp"

namespace clickodds {
namespace {

Json figures_of_named(const ServedModel& model, bool learns) {
  const Version::Head head = model.current()->head;
  Json stats = learns ? stats_json(*static_cast<const LiveModel&>(model).figures())
                      : Json{{"model_version", head.version}, {"r", head.r}};
  stats["ready"] = head.warm;
  stats["role"] = learns ? "learner" : "replica";
  return stats;
}

/// A crash may have come between the deletion of a model and that of its history, which a later
/// model of that name would then take for its own.
void remove_stray_histories(Directory& directory, const ServedModels& models) try {
  constexpr std::string_view prefix = ModelWatch::named_history;
  for (const Directory::Entry& entry : directory.list()) {
    if (entry.name.starts_with(prefix) && !models.named(entry.name.substr(prefix.size())))
      directory.remove(entry.name);
  }
} catch (const Failure& failure) {
  announce(Severity::warning, "the history of a deleted model may be left: {}", failure.what());
}

}  // namespace

Watch::Watch(const ServedModels& models, Engine* engine, Telemetry& telemetry,
             std::function<Json()> figures)
    : models_(models),
      engine_(engine),
      telemetry_(telemetry),
      first_(std::make_shared<ModelWatch>(std::string(default_model), models.find(default_model),
                                          engine, telemetry, std::move(figures))) {
  if (engine != nullptr && engine->directory() != nullptr)
    remove_stray_histories(*engine->directory(), models);
  const auto mark_start = [&](std::string_view name) {
    telemetry.of(name, models.find(name))->mark(Mark::start, "The daemon started.");
  };
  mark_start(default_model);
  for (const auto& [name, watch] : named()) mark_start(name);
  loop_.every(std::chrono::seconds(static_cast<int>(History::fine_interval)), [this] {
    first_->look();
    for (const auto& [name, watch] : named()) watch->look();
  });
  loop_.start();
}

void Watch::stop() {
  loop_.stop();
  first_->stop();
  for (const auto& [name, watch] : named()) watch->stop();
}

/// It first catches up with the models that have been added and deleted.
Watch::Named Watch::named() const {
  const std::scoped_lock lock(mutex_);
  std::erase_if(named_, [this](const auto& entry) {
    const bool is_gone = models_.named(entry.first).get() != entry.second->model();
    if (is_gone) entry.second->discard();
    return is_gone;
  });
  for (const std::string& name : models_.names()) {
    const std::shared_ptr model = models_.named(name);
    if (!model || named_.contains(name)) continue;
    const auto figures = [model, learns = engine_ != nullptr] {
      return figures_of_named(*model, learns);
    };
    named_[name] = std::make_shared<ModelWatch>(name, model, engine_, telemetry_, figures);
  }
  return named_;
}

std::shared_ptr<const ModelWatch> Watch::of(std::string_view name) const {
  if (name == default_model) return first_;
  const Named all = named();
  const auto found = all.find(name);
  return found == all.end() ? nullptr : found->second;
}

Json Watch::stats() const {
  Json stats = first_->stats();
  for (const auto& [name, watch] : named()) {
    Json own = watch->stats();
    add_verdict_of_model(name, own["health"], stats["health"]);
    stats["models"][name] = std::move(own);
  }
  return stats;
}

}  // namespace clickodds
