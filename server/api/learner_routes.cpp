#include "server/api/routes.hpp"

#include <cmath>

#include "core/base/text.hpp"
#include "proto/events/query_string.hpp"
#include "proto/formats/model_file.hpp"
#include "server/engine/trainer.hpp"
#include "server/reports/coefficients.hpp"
#include "server/reports/stats.hpp"

namespace clickodds {
namespace {

void respond_with(Exchange& exchange, const Json& json) {
  exchange.response.body = json_text(json) + '\n';
}

/// An object that has no keys but these. No body at all stands for an empty one.
Json object_in(const Request& request, std::initializer_list<std::string_view> keys) {
  Json json = request.body.empty() ? Json::object() : Json::parse(request.body, nullptr, false);
  if (!json.is_object()) throw HttpError(400, "the body must be a JSON object");
  for (auto member = json.begin(); member != json.end(); ++member) {
    if (std::ranges::count(keys, member.key()) == 0) {
      throw HttpError(400, "the key {} is not known here", excerpt(member.key()));
    }
    if (member->is_structured()) throw HttpError(400, "{} must be a single value", member.key());
  }
  return json;
}

void require_working_log(const Trainer& trainer) {
  const std::string error = trainer.pipeline.status().disk_error;
  if (!error.empty()) throw HttpError(503, "nothing is taken while the log is failing: {}", error);
}

/// Goes on with a request on the ingest loop. `work` is to call its argument when it has answered.
void on_ingest_loop(Trainer& trainer, Exchange& exchange, std::function<void(const Job&)> work) {
  require_working_log(trainer);
  trainer.loop.post([&exchange, work = std::move(work), done = exchange.defer()] {
    try {
      return work(done);
    } catch (const UsageError& error) {
      exchange.response.problem(400, error.what());
    } catch (const HttpError& error) {
      exchange.response.problem(error.status, error.what());
    } catch (const Failure& failure) {
      exchange.response.problem(503, failure.what());
    }
    done();
  });
}

/// For a long read of the state. On the learner's own thread, it holds up no query.
void between_batches(Trainer& trainer, Exchange& exchange, std::function<void(const State&)> read) {
  trainer.pipeline.between_batches(
      [&live = trainer.live, read = std::move(read), done = exchange.defer()] {
        read(live.state());
        done();
      });
}

/// Returns the reply, and leaves the last batch open.
Json take_event_lines(Ingest& ingest, std::string& body, Stream& stream) {
  constexpr std::size_t max_errors = 100;
  std::uint64_t accepted = 0;
  std::uint64_t rejected = 0;
  Json errors = Json::array();
  for (std::string_view rest = Padded::of(body).text; !rest.empty();) {
    const Line line = take_line(rest);
    ++stream.origin.position;
    if (const Verdict rejection = ingest.add(line, stream); !rejection) {
      accepted += line.blank() ? 0 : 1;
    } else if (++rejected <= max_errors) {
      errors.push_back({{"error", rejection->message}, {"line", stream.origin.position}});
    }
    if (ingest.full()) ingest.submit(stream.origin);
  }
  return {{"accepted", accepted}, {"rejected", rejected}, {"errors", std::move(errors)}};
}

SamplingSettings sampling_from(const Json& body, SamplingSettings settings) {
  if (!body.contains("r")) throw HttpError(400, "the key r is missing");
  const Json& r = body["r"];
  settings.auto_r = r == "auto";
  if (!settings.auto_r && !r.is_number()) throw HttpError(400, R"(r must be a number or "auto")");
  if (!settings.auto_r) settings.r = r;
  if (const auto target = body.find("negatives_per_click"); target != body.end()) {
    if (!settings.auto_r || !target->is_number()) {
      throw HttpError(400, R"(negatives_per_click must be a number, and goes with "r":"auto")");
    }
    settings.negatives_per_click = *target;
  }
  settings.validate();
  return settings;
}

void get_sampling(Trainer& trainer, Exchange& exchange) {
  const auto lock = trainer.live.read_lock();
  respond_with(exchange, sampling_json(trainer.live.state().sampler));
}

void put_sampling(Trainer& trainer, Exchange& exchange) {
  const Json body = object_in(exchange.request, {"r", "negatives_per_click"});
  on_ingest_loop(trainer, exchange, [&, body](const Job& done) {
    trainer.ingest.change_sampling(sampling_from(body, trainer.ingest.sampling()), [&, done] {
      get_sampling(trainer, exchange);
      done();
    });
  });
}

void resume_guard(Trainer& trainer, Exchange& exchange) {
  const bool holding = [&] {
    const auto lock = trainer.live.read_lock();
    return trainer.live.state().guard.hold != Guard::Hold::none;
  }();
  respond_with(exchange, {{"resumed", holding}});
  if (!holding) return;
  on_ingest_loop(trainer, exchange, [&](const Job& done) { trainer.ingest.end_hold(done); });
}

void get_history(Trainer& trainer, Exchange& exchange) {
  respond_with(exchange, trainer.watch.history());
}

void get_model(Trainer& trainer, Exchange& exchange) {
  Response& response = exchange.response;
  response.content_type = "application/octet-stream";
  between_batches(trainer, exchange, [&response](const State& state) {
    write_state(
        state, [&](std::string_view bytes) { response.body += bytes; }, Contents::model_only);
  });
}

void get_coefficients(Trainer& trainer, Exchange& exchange) {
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
  Response& response = exchange.response;
  if (csv) response.content_type = "text/csv; charset=utf-8";
  between_batches(trainer, exchange, [&response, query, csv](const State& state) {
    const Coefficients list = list_coefficients(state.model, state.names, query);
    const WriteText write = [&](std::string_view piece) { response.body += piece; };
    csv ? write_coefficients_csv(list, write)
        : write_coefficients_json(list, state.model.head.version, write);
  });
}

Store& store_of(Trainer& trainer) {
  if (!trainer.store) throw HttpError(409, "there are no checkpoints without --data-dir");
  return *trainer.store;
}

void list_checkpoints(Trainer& trainer, Exchange& exchange) {
  const Store& store = store_of(trainer);
  on_ingest_loop(trainer, exchange, [&](const Job& done) {
    Json list = Json::array();
    for (const auto& [number, file] : store.catalog().checkpoints) {
      list.push_back({{"checkpoint", number}, {"time", file.modified}, {"bytes", file.bytes}});
    }
    respond_with(exchange, {{"checkpoints", std::move(list)}});
    done();
  });
}

/// Right after a checkpoint nothing is being learned, so the state can be read as it is.
Json checkpoint_json(const Trainer& trainer, std::uint64_t number) {
  return {{"checkpoint", number}, {"model_version", trainer.live.head().version}};
}

void take_checkpoint(Trainer& trainer, Exchange& exchange) {
  store_of(trainer);
  on_ingest_loop(trainer, exchange, [&](const Job& done) {
    respond_with(exchange, checkpoint_json(trainer, trainer.checkpoints->take()));
    done();
  });
}

void roll_back(Trainer& trainer, Exchange& exchange) {
  const Store& store = store_of(trainer);
  const Json named = object_in(exchange.request, {"checkpoint"}).value("checkpoint", Json());
  if (!named.is_null() && !named.is_number_unsigned()) {
    throw HttpError(400, "checkpoint must be a number from /v1/checkpoints");
  }
  on_ingest_loop(trainer, exchange, [&, named](const Job& done) {
    const Catalog::Files kept = store.catalog().checkpoints;
    const auto found = named.is_null() && !kept.empty() ? std::prev(kept.end())
                       : named.is_null()                ? kept.end()
                                                        : kept.find(named.get<std::uint64_t>());
    if (found == kept.end()) {
      throw HttpError(404, "checkpoint {} is not kept: see /v1/checkpoints", named.dump());
    }
    const auto [undo, result] = trainer.checkpoints->roll_back(found->first);
    Json reply = checkpoint_json(trainer, result);
    reply.update({{"restored", found->first}, {"undo", undo}});
    respond_with(exchange, reply);
    done();
  });
}

Route::Handler events_handler(Trainer& trainer) {
  // One stream for all requests, so that a mismatch of upstream_r between them is noticed.
  const auto stream =
      std::make_shared<Stream>(trainer.ingest.open_stream(Origin::Kind::unnamed, "/v1/events"));
  return [&trainer, stream](Exchange& exchange) {
    on_ingest_loop(trainer, exchange, [&, stream](const Job& done) {
      stream->origin.position = 0;
      respond_with(exchange, take_event_lines(trainer.ingest, exchange.request.body, *stream));
      Origin origin = stream->origin;
      origin.ended = true;
      trainer.ingest.submit(origin, done);
    });
  };
}

Route::Handler refusal(const std::string& reason) {
  return [reason](Exchange&) { throw HttpError(409, "{}", reason); };
}

}  // namespace

std::vector<Route> learner_routes(Trainer* trainer, const std::string& no_events) {
  const auto to = [&](auto handler) -> Route::Handler {
    if (trainer == nullptr) return refusal("this is a replica: ask the learner");
    return std::bind_front(handler, std::ref(*trainer));
  };
  return {
      {"POST", "/v1/events", Role::send,
       no_events.empty() ? events_handler(*trainer) : refusal(no_events), 16 << 20},
      {"GET", "/v1/sampling", Role::admin, to(get_sampling)},
      {"PUT", "/v1/sampling", Role::admin, to(put_sampling), 4096},
      {"POST", "/v1/guard/resume", Role::admin, to(resume_guard)},
      {"GET", "/v1/history", Role::admin, to(get_history)},
      {"GET", "/v1/model", Role::admin, to(get_model)},
      {"GET", "/v1/coefficients", Role::admin, to(get_coefficients)},
      {"GET", "/v1/checkpoints", Role::admin, to(list_checkpoints)},
      {"POST", "/v1/checkpoint", Role::admin, to(take_checkpoint)},
      {"POST", "/v1/rollback", Role::admin, to(roll_back), 4096},
  };
}

}  // namespace clickodds
