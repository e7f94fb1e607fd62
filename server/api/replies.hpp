#pragma once

#include "server/engine/engine.hpp"
#include "server/http/exchange.hpp"
#include "server/reports/stats.hpp"

// What the handlers of several lists of routes have in common.

namespace clickodds {

void respond_with(Exchange& exchange, const Json& json);

/// Passes on what was looked up for the model of that name. Throws HttpError if it is null.
template <class Pointer>
Pointer found(Pointer pointer, std::string_view name) {
  if (!pointer) throw HttpError(404, "{}", NoSuchModel(name).what());
  return pointer;
}

/// Puts the response off until the engine has finished. `reply` makes it from the outcome.
template <class T>
Done<T> reply_later(const Engine& engine, Exchange& exchange, std::function<Json(const T&)> reply) {
  const std::string error = engine.journal_error();
  if (!error.empty()) throw HttpError(503, "nothing is taken while the log is failing: {}", error);
  return [&exchange, reply = std::move(reply), done = exchange.defer()](std::future<T> outcome) {
    try {
      respond_with(exchange, reply(outcome.get()));
    } catch (const UsageError& wrong) {
      exchange.response.problem(400, wrong.what());
    } catch (const KeyReused& reused) {
      exchange.response.problem(422, reused.what());
    } catch (const NoSuchModel& missing) {
      exchange.response.problem(404, missing.what());
    } catch (const NoSuchCheckpoint& missing) {
      exchange.response.problem(404, fmt::format("{}: see /v1/checkpoints", missing.what()));
    } catch (const Failure& failure) {
      exchange.response.problem(503, failure.what());
    }
    done();
  };
}

Json saved_json(const Saved& saved);

/// The document of `/v1/features`. Throws HttpError for a model that has none yet, or has gone.
Json features_json(const ServedModel& model);

/// An order that ignored a parameter would be carried out, but not as it was meant.
Route::Handler without_parameters(Route::Handler handle);

Route::Handler refusal(const std::string& reason);

/// A handler that takes the engine first. On a replica, which has none, it refuses.
Route::Handler with_engine(Engine* engine, const std::function<void(Engine&, Exchange&)>& handle);

}  // namespace clickodds
