#include <algorithm>
#include <charconv>
#include <cmath>
#include <list>
#include <ranges>

#include "core/base/logistic.hpp"
#include "core/base/text.hpp"
#include "core/scoring/scorer.hpp"
#include "proto/events/event_writer.hpp"
#include "proto/events/json_decoder.hpp"
#include "proto/events/query_string.hpp"
#include "server/api/replies.hpp"
#include "server/api/routes.hpp"
#include "server/net/loop.hpp"

namespace clickodds {
namespace {

/// About 1,500 candidates. A larger query could hold up the other connections of its thread.
constexpr std::size_t large_query_bytes = 256 << 10;

/// In the fewest digits that read back as the same number.
void append_exactly(std::string& out, auto number) {
  std::array<char, 32> text;
  out.append(text.data(), std::to_chars(text.begin(), text.end(), number).ptr);
}

void append_list(std::string& out, const std::vector<double>& numbers, auto convert) {
  out += '[';
  for (const double number : numbers) {
    append_exactly(out, convert(number));
    out += ',';
  }
  if (!numbers.empty()) out.pop_back();
  out += ']';
}

void end_answer(std::string& out, const Version::Head& head) {
  append_exactly(out += R"(,"model_version":)", head.version);
  out += head.warm ? "}" : R"(,"warm":false})";
}

void append_explanation(std::string& out, const Answer& answer) {
  const Version::Head& head = answer.head;
  const double z = answer.logits[0];
  std::vector<Contribution> parts = answer.contributions;
  std::ranges::stable_sort(parts, std::greater{},
                           [](const auto& part) { return std::abs(part.weight * part.x); });
  out += fmt::format(R"({{"p":{},"q":{},"r":{},"bias":{},"contributions":[)", sigmoid(z),
                     sigmoid(z + std::log(head.r)), head.r, answer.bias);
  for (const auto& [name, x, weight, unknown] : parts) {
    append_json_string(out += R"({"field":)", name.field);
    append_json_string(out += R"(,"value":)", name.value);
    out += fmt::format(R"(,"x":{},"weight":{},"contribution":{})", x, weight, weight * x);
    if (unknown != Unknown::nothing)
      out += unknown == Unknown::field ? R"(,"unknown":"field")" : R"(,"unknown":"value")";
    out += "},";
  }
  if (!parts.empty()) out.pop_back();
  out += ']';
  if (!answer.logit_sds.empty()) append_exactly(out += R"(,"logit_sd":)", answer.logit_sds[0]);
}

bool is_post(const Request& request) {
  return std::string_view(request.method) == "POST";
}

void require_accepted(const Verdict& rejection) {
  if (!rejection) return;
  throw HttpError(rejection->cause == Cause::limit ? 413 : 400, "{}", rejection->message);
}

/// What one thread keeps for asking one model.
struct Asked {
  Asked(std::string_view model_name, std::shared_ptr<const ServedModel> served, Telemetry& all)
      : name(model_name),
        model(std::move(served)),
        telemetry(all.of(name, model)),
        scorer(*model) {}

  std::string name;
  std::shared_ptr<const ServedModel> model;
  std::shared_ptr<ModelTelemetry> telemetry;
  Scorer scorer;
  std::size_t to_skip = 0;  ///< Before the next query for the sample.
};

class Queries {
 public:
  Queries(const ServedModels& models, Telemetry& telemetry)
      : models_(models),
        telemetry_(telemetry),
        first_(default_model, models.find(default_model), telemetry) {}

  void predict(Exchange& exchange) {
    ask(
        exchange.request, [&] { return decode(exchange.request); },
        [&](Scorer& scorer) { return scorer.score(terms_, with_sd_); });
    reply(exchange, [&](Asked& asked, std::string& out) {
      const Answer& answer = asked.scorer.answer();
      asked.telemetry->queries.offer(terms_, asked.to_skip);
      append_exactly(out += R"({"p":)", sigmoid(answer.logits[0]));
      if (with_sd_) append_exactly(out += R"(,"logit_sd":)", answer.logit_sds[0]);
    });
  }

  void predict_batch(Exchange& exchange) {
    ask(
        exchange.request,
        [&] { return json_.decode_batch(Padded::of(exchange.request.body), batch_); },
        [&](Scorer& scorer) { return scorer.score(batch_, json_.asked_for_uncertainty()); });
    reply(exchange, [&](Asked& asked, std::string& out) {
      const Answer& answer = asked.scorer.answer();
      const auto item_at = [this](std::size_t i) { return batch_.item(i); };
      asked.telemetry->queries.offer({batch_.shared, batch_.ends.size(), item_at}, asked.to_skip);
      append_list(out += R"({"p":)", answer.logits, [](double z) { return sigmoid(z); });
      if (json_.asked_for_uncertainty())
        append_list(out += R"(,"logit_sd":)", answer.logit_sds, std::identity());
    });
  }

  void explain(Exchange& exchange) {
    ask(
        exchange.request, [&] { return decode(exchange.request); },
        [&](Scorer& scorer) { return scorer.explain(terms_, with_sd_); });
    reply(exchange,
          [&](Asked& asked, std::string& out) { append_explanation(out, asked.scorer.answer()); });
  }

 private:
  /// A GET's parameters are features. So is its `models`, if the default model has such a field.
  [[nodiscard]] bool may_name_models(const Request& request) const {
    return request.query().find("models") != std::string_view::npos &&
           (is_post(request) || !first_.model->current()->fields->contains("models"));
  }

  /// Sets `asked_` to the model in the path, or to those in the parameter `models`.
  void choose_models(const Request& request) {
    asked_.clear();
    parameters_.clear();
    if (may_name_models(request) && (is_post(request) || request.named_model().empty()))
      require_accepted(decode_query_string(request.query(), text_, parameters_));
    for (const Term& parameter : parameters_) {
      if (parameter.field != "models") continue;
      if (!request.named_model().empty())
        throw HttpError(400, "the path names a model, so the parameter models cannot");
      if (parameter.value.empty()) throw HttpError(400, "models needs names, as in models=a,b");
      for (const auto name : std::views::split(parameter.value, ','))
        choose({name.begin(), name.end()});
    }
    by_name_ = !asked_.empty();
    if (!by_name_) choose(request.model());
  }

  void choose(std::string_view name) {
    Asked* const asked = name == default_model ? &first_ : &named(name);
    if (std::ranges::count(asked_, asked) == 0) asked_.push_back(asked);
  }

  Asked& named(std::string_view name) {
    std::shared_ptr model = found(models_.named(name), name);
    const auto is_it = [&](const Asked& asked) { return asked.model == model; };
    if (const auto known = std::ranges::find_if(named_, is_it); known != named_.end())
      return *known;
    named_.remove_if([this](const Asked& asked) {
      return !asked.model->current()->features && std::ranges::count(asked_, &asked) == 0;
    });
    return named_.emplace_back(name, std::move(model), telemetry_);
  }

  /// Whether JSON is flattened is a setting of the models, and scoring shows the settings at no
  /// cost. So a query is read as the last one was, and again if a model turns out to differ.
  void ask(const Request& request, const auto& read, const auto& score) {
    if (!has_model_) json_.set_flatten(current_settings(first_)->flatten);
    has_model_ = true;  // The default model never goes.
    choose_models(request);
    for (;;) {
      Verdict verdict = read();
      Asked* last = asked_.front();
      for (auto next = asked_.begin(); !verdict && next != asked_.end(); ++next)
        verdict = score((last = *next)->scorer);
      const bool flatten =
          verdict ? current_settings(*last)->flatten : last->scorer.settings().flatten;
      if (flatten == json_.flattens()) return require_accepted(verdict);
      json_.set_flatten(flatten);
    }
  }

  std::shared_ptr<const FeatureSettings> current_settings(const Asked& asked) const {
    std::shared_ptr settings = asked.model->current()->features;
    if (!settings && !has_model_)
      throw HttpError(503, "this replica has not caught up with a model yet");
    return found(std::move(settings), asked.name);
  }

  /// `begin_answer(asked, out)` writes one model's object, but for its end.
  void reply(Exchange& exchange, const auto& begin_answer) {
    std::string& out = exchange.response.body;
    if (by_name_) out += R"({"models":{)";
    for (Asked* asked : asked_) {
      if (by_name_) ((out += asked == asked_.front() ? "\"" : ",\"") += asked->name) += "\":";
      count(*asked);
      begin_answer(*asked, out);
      end_answer(out, asked->scorer.answer().head);
    }
    out += by_name_ ? "}}\n" : "\n";
  }

  void count(const Asked& asked) {
    const Answer& answer = asked.scorer.answer();
    ModelTelemetry& own = *asked.telemetry;
    own.predictions.fetch_add(answer.logits.size(), std::memory_order_relaxed);
    if (answer.bounded_amounts > 0) own.bounded_amounts += answer.bounded_amounts;
    if (answer.unknown_features > 0) own.unknown_fields += answer.unknown_features;
    for (const std::string& field : answer.unknown_fields) {
      telemetry_.warn_once(
          Warning::unknown_field,
          fmt::format("queries have the field {}, which {} has never seen", excerpt(field),
                      &asked == &first_ ? "training" : "the model " + asked.name));
    }
  }

  Verdict decode(Request& request) {
    const bool is_json = is_post(request);
    Verdict verdict = is_json ? json_.decode_query(Padded::of(request.body), terms_)
                              : decode_query_string(request.query(), text_, terms_);
    if (by_name_ && !is_json)
      std::erase_if(terms_, [](const Term& term) { return term.field == "models"; });
    with_sd_ = is_json && json_.asked_for_uncertainty();
    return verdict;
  }

  const ServedModels& models_;
  Telemetry& telemetry_;
  bool has_model_ = false;
  Asked first_;
  std::list<Asked> named_;
  std::vector<Asked*> asked_;  ///< By the query in hand.
  bool by_name_ = false;       ///< Its reply has each answer under the model's name.
  std::vector<Term> parameters_;
  JsonDecoder json_;
  std::vector<Term> terms_;
  bool with_sd_ = false;  ///< For those.
  std::string text_;
  BatchQuery batch_;
};

}  // namespace

std::vector<Route> query_routes(const ServedModels& models, Telemetry& telemetry, Loop& bulk) {
  using Member = void (Queries::*)(Exchange&);
  const auto in_bulk = [&](Member member) {
    return [&, member](Exchange& exchange) {
      bulk.post([&, member, done = exchange.defer()] {
        // The scratch memory of a large query is not kept.
        exchange.attempt([&] {
          std::invoke(member, Queries(models, telemetry), exchange);
          exchange.memory.cover(exchange.response.body.capacity());
        });
        done();
      });
    };
  };
  const auto queries = std::make_shared<Queries>(models, telemetry);
  const auto by_size = [&](Member member) {
    return [queries, member, large = in_bulk(member)](Exchange& exchange) {
      if (exchange.request.body.size() > large_query_bytes) return large(exchange);
      std::invoke(member, *queries, exchange);
    };
  };
  return for_every_model({
      {"POST", "/v1/predict", Role::query, by_size(&Queries::predict)},
      {"GET", "/v1/predict", Role::query, by_size(&Queries::predict)},
      {"POST", "/v1/predict/batch", Role::query, by_size(&Queries::predict_batch), 16 << 20},
      {"POST", "/v1/explain", Role::query, in_bulk(&Queries::explain)},
      {"GET", "/v1/explain", Role::query, in_bulk(&Queries::explain)},
  });
}

}  // namespace clickodds
