#include "server/api/replies.hpp"
#include "server/api/routes.hpp"

namespace clickodds {
namespace {

/// Under the names of their flags, and as `PUT` takes them.
Json run_settings_json(const RunSettings& settings, const OptimizerSettings& optimizer) {
  const SamplingSettings& sampling = settings.sampling;
  const LabelDelay& delay = settings.label_delay;
  Json json = {{"optimizer", optimizer_names[static_cast<std::size_t>(optimizer.kind)]},
               {"r", sampling.auto_r ? Json("auto") : Json(sampling.r)},
               {"sampling", sampling_names[sampling.adaptive ? 1 : 0]},
               {"correction", correction_names[static_cast<std::size_t>(sampling.correction)]},
               {"seed", sampling.seed},
               {"join_window", settings.join_window},
               {"attribution_window", settings.attribution.window},
               {"label_delay",
                delay.in_seconds ? Json(fmt::format("{}s", delay.length)) : Json(delay.length)},
               {"guard", settings.guard.enabled},
               {"guard_patience", settings.guard.patience},
               {"monitor", settings.monitor}};
  if (sampling.auto_r) json["negatives_per_click"] = sampling.negatives_per_click;
  if (settings.attribution.window > 0) json["early_share"] = settings.attribution.early_share;
  return json;
}

/// A replica knows only the features.
Json settings_json(const ServedModels& models, const Engine* engine, std::string_view name) {
  Json features = features_json(*found(models.find(name), name));
  if (engine == nullptr) return features;
  const auto model = found(engine->live(name), name);
  const auto figures = model->figures();
  Json json = role_json(figures->role);
  json.update(features);
  json.update(run_settings_json(figures->settings, figures->optimizer));
  return json;
}

void list_models(const ServedModels& models, const Engine* engine, Exchange& exchange) {
  Json list = {{default_model, settings_json(models, engine, default_model)}};
  for (const std::string& name : models.names()) {
    try {
      list[name] = settings_json(models, engine, name);
    } catch (const HttpError&) {
      list.erase(name);  // It has just been deleted.
    }
  }
  respond_with(exchange, {{"models", std::move(list)}});
}

void put_named_model(const ReadModelOptions& read_options, Engine& engine, Exchange& exchange) {
  const Request& request = exchange.request;
  Json body = request.body.empty() ? Json::object() : Json::parse(request.body, nullptr, false);
  if (!body.is_object()) throw HttpError(400, "the body must be a JSON object");
  // So that it takes all that it gives.
  for (const char* key : {"chosen_crosses", "model_version", "checkpoint", "undo"}) body.erase(key);
  if (body.contains("model"))
    throw HttpError(400, "the daemon reads no file for a request: send it to the model's /model");
  ModelOptions options;
  try {
    options = read_options(body);
  } catch (const UsageError& wrong) {
    throw HttpError(400, "{}", wrong.what());
  }
  const std::string name(request.model());
  const auto reply = [&engine, name](const Saved& saved) {
    Json json = settings_json(engine.models(), &engine, name);
    json.update(saved_json(saved));
    return json;
  };
  engine.amend([name, options](Amendments& to) { return to.put_model(name, options); },
               reply_later<Saved>(engine, exchange, reply));
}

void order_for_model(Saved (Amendments::*order)(std::string_view), Engine& engine,
                     Exchange& exchange) {
  engine.amend([order, &exchange](Amendments& to) { return (to.*order)(exchange.request.model()); },
               reply_later<Saved>(engine, exchange, saved_json));
}

}  // namespace

std::vector<Route> model_routes(const ServedModels& models, Engine* engine,
                                const ReadModelOptions& read_options) {
  const auto get = [&models, engine](Exchange& exchange) {
    respond_with(exchange, settings_json(models, engine, exchange.request.model()));
  };
  const auto order = [engine](auto handler, const auto& argument) {
    return without_parameters(with_engine(engine, std::bind_front(handler, argument)));
  };
  return {
      {"GET", "/v1/models", Role::admin, std::bind_front(list_models, std::cref(models), engine)},
      {"GET", "/v1/models/{name}", Role::admin, get},
      {"PUT", "/v1/models/{name}", Role::admin, order(put_named_model, read_options)},
      {"DELETE", "/v1/models/{name}", Role::admin,
       order(order_for_model, &Amendments::delete_model)},
      {"POST", "/v1/models/{name}/promote", Role::admin,
       order(order_for_model, &Amendments::promote)},
  };
}

}  // namespace clickodds
