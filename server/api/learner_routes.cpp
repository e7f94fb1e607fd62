#include "server/api/routes.hpp"

#include <cmath>

#include "core/base/text.hpp"
#include "core/learning/recovered_state.hpp"
#include "proto/events/query_string.hpp"
#include "proto/formats/model_file.hpp"
#include "server/api/replies.hpp"
#include "server/health/watch.hpp"
#include "server/net/loop.hpp"
#include "server/reports/coefficients.hpp"
#include "server/reports/stats.hpp"

namespace clickodds {
namespace {

using Keys = std::initializer_list<std::string_view>;

/// An object that has no keys but these, of single values and of lists. No body at all stands for
/// an empty one.
Json object_in(const Request& request, Keys keys, Keys lists = {}) {
  Json json = request.body.empty() ? Json::object() : Json::parse(request.body, nullptr, false);
  if (!json.is_object()) throw HttpError(400, "the body must be a JSON object");
  for (auto member = json.begin(); member != json.end(); ++member) {
    if (std::ranges::count(lists, member.key()) != 0) continue;
    if (std::ranges::count(keys, member.key()) == 0) {
      throw HttpError(400, "the key {} is not known here", excerpt(member.key()));
    }
    if (member->is_structured()) throw HttpError(400, "{} must be a single value", member.key());
  }
  return json;
}

std::shared_ptr<const ServedModel> model_of(const Engine& engine, const Request& request) {
  return found(engine.models().find(request.model()), request.model());
}

Json sampling_of(const Engine& engine, const Request& request) {
  const auto model = found(engine.live(request.model()), request.model());
  return sampling_json(model->figures()->sampler);
}

Json receipt_json(const Receipt& receipt) {
  Json errors = Json::array();
  for (const auto& [line, message] : receipt.errors) {
    errors.push_back({{"error", message}, {"line", line}});
  }
  return {{"accepted", receipt.accepted},
          {"rejected", receipt.rejected},
          {"errors", std::move(errors)}};
}

void post_events(Engine& engine, Exchange& exchange) {
  Done<Receipt> done = reply_later<Receipt>(engine, exchange, receipt_json);
  engine.submit_once("/v1/events", exchange.request.idempotency_key,
                     std::move(exchange.request.body), std::move(done));
}

void get_sampling(Engine& engine, Exchange& exchange) {
  respond_with(exchange, sampling_of(engine, exchange.request));
}

/// It takes all that `get_sampling` gives. There, an automatic r is the number of the moment.
void put_sampling(Engine& engine, Exchange& exchange) {
  const Json body =
      object_in(exchange.request, {"r", "auto", "negatives_per_click", "sampling", "correction"});
  const Json now = sampling_of(engine, exchange.request);
  for (const char* key : {"sampling", "correction"}) {
    if (!body.contains(key) || body[key] == now[key]) continue;
    throw HttpError(400, "{0} is {1}, and only --{0} changes it", key, json_text(now[key]));
  }
  if (!body.contains("r")) throw HttpError(400, "the key r is missing");
  const Json& r = body["r"];
  if (!r.is_number() && r != "auto") throw HttpError(400, R"(r must be a number or "auto")");
  const Json automatic = body.value("auto", Json(r == "auto"));
  if (automatic != true && (automatic != false || r == "auto")) {
    throw HttpError(400, "auto must be true, or false with a number for r");
  }
  SamplingChange change;
  if (automatic == false) change.r = r.get<double>();
  if (const auto target = body.find("negatives_per_click"); target != body.end()) {
    if ((change.r && !body.contains("auto")) || !target->is_number()) {
      throw HttpError(400, R"(negatives_per_click must be a number, and goes with "r":"auto")");
    }
    change.negatives_per_click = target->get<double>();
  }
  engine.change_sampling(std::string(exchange.request.model()), change,
                         reply_later<Sampler>(engine, exchange, sampling_json));
}

Json resumed_json(const bool& resumed) {
  return {{"resumed", resumed}};
}

void resume_guard(Engine& engine, Exchange& exchange) {
  engine.end_hold(std::string(exchange.request.model()),
                  reply_later<bool>(engine, exchange, resumed_json));
}

void get_history(const Watch& watch, Exchange& exchange) {
  std::string text;
  std::vector<Term> parameters;
  if (const Verdict wrong = decode_query_string(exchange.request.query(), text, parameters)) {
    throw HttpError(400, "{}", wrong->message);
  }
  double seconds = History::fine_seconds;
  for (const auto& [name, value, x] : parameters) {
    if (name != "seconds") continue;
    seconds = parse_number(value).value_or(0);
    if (!(seconds > 0)) throw HttpError(400, "seconds must be over 0, not {}", excerpt(value));
  }
  const std::string_view name = exchange.request.model();
  respond_with(exchange, found(watch.of(name), name)->history(seconds));
}

/// Replies with what `write` makes of a state that stands still.
void download(Engine& engine, Exchange& exchange,
              std::function<void(const State&, const ByteSink&)> write) {
  const auto look = [&exchange, write = std::move(write)](const State& state) {
    const ByteSink sink = std::bind_front(&Exchange::add_to_download, &exchange);
    const std::string_view name = exchange.request.model();
    exchange.attempt([&] { write(*found(state.find(name), name), sink); });
  };
  engine.inspect(look, exchange.defer());
}

void get_model(Engine& engine, Exchange& exchange) {
  exchange.response.content_type = "application/octet-stream";
  download(engine, exchange, [](const State& state, const ByteSink& sink) {
    write_state(state, sink, Contents::one_model);
  });
}

/// On a replica. Copying a table takes long, so it is done on `bulk`.
void get_followed_model(const ServedModels& models, Loop& bulk, Exchange& exchange) {
  const auto recover = [&models, &exchange] {
    const std::string_view name = exchange.request.model();
    const auto model = found(models.find(name), name);
    const auto version = model->current();
    if (!version->features || !version->head.warm)
      throw HttpError(503, "this replica has no warm model yet");
    if (!version->weights.bias_variance)
      throw HttpError(409, "a replica has all of a model only under the optimizer auto");
    return recovered_state(*version);
  };
  exchange.response.content_type = "application/octet-stream";
  bulk.post([recover, &exchange, done = exchange.defer()] {
    exchange.attempt([&] {
      write_state(recover(), std::bind_front(&Exchange::add_to_download, &exchange),
                  Contents::one_model);
    });
    done();
  });
}

void get_updates(Engine& engine, Exchange& exchange) {
  constexpr std::string_view key = "after=";
  const std::string_view query = exchange.request.query();
  const auto place =
      query.starts_with(key) ? FeedPlace::parse(query.substr(key.size())) : std::nullopt;
  if (!query.empty() && !place) throw HttpError(400, "the one parameter is after=PUBLISHER.SERIAL");
  exchange.response.content_type = "application/octet-stream";
  const std::string name(exchange.request.named_model());
  engine.fetch_updates(name, place, [&exchange, done = exchange.defer()](auto updates) {
    exchange.attempt([&] {
      try {
        for (const UpdateFeed::Bytes& update : updates.get()) exchange.share_in_download(update);
      } catch (const NoSuchModel& missing) {
        throw HttpError(404, "{}", missing.what());
      }
    });
    done();
  });
}

void get_coefficients(Engine& engine, Exchange& exchange) {
  std::string text;
  std::vector<Term> parameters;
  if (const Verdict wrong = decode_query_string(exchange.request.query(), text, parameters)) {
    throw HttpError(400, "{}", wrong->message);
  }
  CoefficientQuery query;
  bool csv = false;
  for (const auto& [name, value, x] : parameters) {
    const double number = parse_number(value).value_or(NAN);
    if (name == "top" && number >= 0 && number <= max_multiplier && number == std::floor(number)) {
      query.top = static_cast<std::size_t>(number);
    } else if (name == "field") {
      query.field = value;
    } else if (name == "format" && (value == "csv" || value == "json")) {
      csv = value == "csv";
    } else {
      throw HttpError(400,
                      "the parameters are top=COUNT, field=NAME and format=csv|json, not {}={}",
                      excerpt(name), excerpt(value));
    }
  }
  if (csv) exchange.response.content_type = "text/csv; charset=utf-8";
  download(engine, exchange, [query, csv](const State& state, const ByteSink& sink) {
    const Coefficients list = list_coefficients(state.model, state.names, query);
    csv ? write_coefficients_csv(list, sink)
        : write_coefficients_json(list, state.model.head.version, sink);
  });
}

void require_checkpoints(const Engine& engine) {
  if (!engine.saves()) throw HttpError(409, "there are no checkpoints without a --data-dir");
}

Json checkpoints_json(const Catalog::Files& checkpoints) {
  Json list = Json::array();
  for (const auto& [number, file] : checkpoints) {
    list.push_back({{"checkpoint", number}, {"time", file.modified}, {"bytes", file.bytes}});
  }
  return {{"checkpoints", std::move(list)}};
}

void list_checkpoints(Engine& engine, Exchange& exchange) {
  require_checkpoints(engine);
  engine.list_checkpoints(reply_later<Catalog::Files>(engine, exchange, checkpoints_json));
}

void take_checkpoint(Engine& engine, Exchange& exchange) {
  require_checkpoints(engine);
  engine.take_checkpoint(reply_later<Saved>(engine, exchange, saved_json));
}

void roll_back(Engine& engine, Exchange& exchange) {
  require_checkpoints(engine);
  const Json named = object_in(exchange.request, {"checkpoint"}).value("checkpoint", Json());
  if (!named.is_null() && !named.is_number_unsigned()) {
    throw HttpError(400, "checkpoint must be a number from /v1/checkpoints");
  }
  const auto checkpoint =
      named.is_null() ? std::nullopt : std::optional(named.get<std::uint64_t>());
  engine.amend([&exchange, checkpoint](
                   Amendments& to) { return to.roll_back(exchange.request.model(), checkpoint); },
               reply_later<Saved>(engine, exchange, saved_json));
}

void get_features(Engine& engine, Exchange& exchange) {
  respond_with(exchange, features_json(*model_of(engine, exchange.request)));
}

/// As `FeatureOptions` has a list.
std::vector<std::string> names_in(const Json& body, const char* key) {
  const auto list = body.find(key);
  if (list == body.end()) return {};
  const auto is_name = [](const Json& name) {
    return name.is_string() && !name.get<std::string>().empty();
  };
  if (!list->is_array() || !std::all_of(list->begin(), list->end(), is_name))
    throw HttpError(400, "{} must be a list of names", key);
  return list->empty() ? std::vector<std::string>{""} : list->get<std::vector<std::string>>();
}

/// It takes all that `get_features` gives, of which the `chosen_crosses` stay the model's to
/// choose.
void put_features(Engine& engine, Exchange& exchange) {
  const Json body = object_in(
      exchange.request, {"interactions", "bits"},
      {"chosen_crosses", "cross", "bucket", "numeric", "ignore", "training_only", "exact"});
  FeatureOptions change{.bucket = names_in(body, "bucket"),
                        .numeric = names_in(body, "numeric"),
                        .ignore = names_in(body, "ignore"),
                        .cross = names_in(body, "cross"),
                        .training_only = names_in(body, "training_only"),
                        .exact = names_in(body, "exact")};
  if (const auto on = body.find("interactions"); on != body.end()) {
    if (!on->is_boolean()) throw HttpError(400, "interactions must be true or false");
    change.interactions = on->get<bool>();
  }
  if (const auto bits = body.find("bits"); bits != body.end()) {
    if (!bits->is_number_unsigned() || *bits > FeatureSettings::max_bits)
      throw HttpError(400, "bits must be a whole number of at most {}", FeatureSettings::max_bits);
    change.bits = bits->get<std::uint32_t>();
  }
  const auto reply = [model = model_of(engine, exchange.request)](const Saved& saved) {
    Json json = features_json(*model);
    json.update(saved_json(saved));
    return json;
  };
  const auto order = [&exchange, change](Amendments& to) {
    return to.change_settings(exchange.request.model(), {.features = change});
  };
  engine.amend(order, reply_later<Saved>(engine, exchange, reply));
}

void put_model(Engine& engine, Exchange& exchange) {
  const auto order = [&request = exchange.request](Amendments& to) {
    return to.replace_model(request.model(), std::exchange(request.body, {}));
  };
  engine.amend(order, reply_later<Saved>(engine, exchange, saved_json));
}

}  // namespace

std::vector<Route> learner_routes(Engine* engine, const ServedModels& models, Loop& bulk,
                                  const Watch& watch, const std::string& no_events,
                                  std::size_t request_memory) {
  const auto history = [&watch](Engine&, Exchange& exchange) { get_history(watch, exchange); };
  const auto to = std::bind_front(with_engine, engine);
  const Route::Handler followed =
      std::bind_front(get_followed_model, std::cref(models), std::ref(bulk));
  const auto order = [&](auto handler) { return without_parameters(to(handler)); };
  std::vector<Route> routes = for_every_model({
      {"GET", "/v1/sampling", Role::admin, to(get_sampling)},
      {"PUT", "/v1/sampling", Role::admin, order(put_sampling), 4096},
      {"POST", "/v1/guard/resume", Role::admin, order(resume_guard)},
      {"GET", "/v1/history", Role::admin, to(history)},
      {"GET", "/v1/model", Role::admin, engine != nullptr ? to(get_model) : followed},
      {"PUT", "/v1/model", Role::admin, order(put_model), request_memory},
      {"GET", "/v1/updates", Role::query, to(get_updates)},
      {"GET", "/v1/features", Role::admin, to(get_features)},
      {"PUT", "/v1/features", Role::admin, order(put_features)},
      {"GET", "/v1/coefficients", Role::admin, to(get_coefficients)},
      {"POST", "/v1/rollback", Role::admin, order(roll_back), 4096},
  });
  routes.push_back({"POST", "/v1/events", Role::send,
                    no_events.empty() ? to(post_events) : refusal(no_events), 16 << 20});
  routes.push_back({"GET", "/v1/checkpoints", Role::admin, to(list_checkpoints)});
  routes.push_back({"POST", "/v1/checkpoint", Role::admin, order(take_checkpoint)});
  return routes;
}

}  // namespace clickodds
