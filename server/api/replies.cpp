#include "server/api/replies.hpp"

#include "core/base/text.hpp"

namespace clickodds {

void respond_with(Exchange& exchange, const Json& json) {
  exchange.response.body = json_text(json) + '\n';
}

Json saved_json(const Saved& saved) {
  Json json = Json::object();
  if (saved.checkpoint) json["checkpoint"] = *saved.checkpoint;
  json["model_version"] = saved.version;
  if (saved.restored) json["restored"] = *saved.restored;
  if (saved.undo) json["undo"] = *saved.undo;
  return json;
}

Json features_json(const ServedModel& model) {
  const auto version = model.current();
  if (!version->features) throw HttpError(503, "that model is not being served");
  const FeatureSettings& settings = *version->features;
  Json json = {{"cross", cross_names(settings)},        {"bucket", settings.bucket},
               {"numeric", settings.numeric},           {"ignore", settings.ignore},
               {"interactions", settings.interactions}, {"bits", settings.bits}};
  if (settings.chooses_crosses()) {
    const std::vector<std::string> names = version->weights.fields->names(*version->fields);
    NameSet chosen;
    for (const FieldNumber n : version->weights.fields->chosen()) chosen.insert(names[n]);
    json["chosen_crosses"] = chosen;
  }
  if (!settings.training_only.empty()) json["training_only"] = settings.training_only;
  if (!settings.spelling.exact.empty()) json["exact"] = settings.spelling.exact;
  return json;
}

Route::Handler without_parameters(Route::Handler handle) {
  return [handle = std::move(handle)](Exchange& exchange) {
    if (const std::string_view query = exchange.request.query(); !query.empty()) {
      throw HttpError(400, "this route reads only its body, and takes no parameter such as {}",
                      excerpt(query));
    }
    handle(exchange);
  };
}

Route::Handler refusal(const std::string& reason) {
  return [reason](Exchange&) { throw HttpError(409, "{}", reason); };
}

Route::Handler with_engine(Engine* engine, const std::function<void(Engine&, Exchange&)>& handle) {
  if (engine == nullptr) return refusal("this is a replica: ask the learner");
  return std::bind_front(handle, std::ref(*engine));
}

}  // namespace clickodds
