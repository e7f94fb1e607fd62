#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/logistic.hpp"
#include "core/base/text.hpp"
#include "core/scoring/scorer.hpp"
#include "proto/events/event_writer.hpp"
#include "proto/events/json_decoder.hpp"
#include "proto/events/query_string.hpp"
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
  out += head.warm ? "}\n" : ",\"warm\":false}\n";
}

void require_accepted(const Verdict& rejection) {
  if (!rejection) return;
  throw HttpError(rejection->cause == Cause::limit ? 413 : 400, "{}", rejection->message);
}

class Queries {
 public:
  Queries(const ServedModel& model, Telemetry& telemetry)
      : model_(model), scorer_(model), telemetry_(telemetry) {}

  void predict(Exchange& exchange) {
    const Answer& answer = ask([&] { return decode(exchange.request); },
                               [&] { return scorer_.score(terms_, with_sd_); });
    telemetry_.queries.offer(terms_, to_skip_);
    std::string& out = exchange.response.body;
    append_exactly(out += R"({"p":)", sigmoid(answer.logits[0]));
    if (with_sd_) append_exactly(out += R"(,"logit_sd":)", answer.logit_sds[0]);
    end_answer(out, answer.head);
  }

  void predict_batch(Exchange& exchange) {
    const Answer& answer =
        ask([&] { return json_.decode_batch(Padded::of(exchange.request.body), batch_); },
            [&] { return scorer_.score(batch_, json_.asked_for_uncertainty()); });
    const auto item_at = [this](std::size_t i) { return batch_.item(i); };
    telemetry_.queries.offer({batch_.shared, batch_.ends.size(), item_at}, to_skip_);
    std::string& out = exchange.response.body;
    append_list(out += R"({"p":)", answer.logits, [](double z) { return sigmoid(z); });
    if (json_.asked_for_uncertainty())
      append_list(out += R"(,"logit_sd":)", answer.logit_sds, std::identity());
    end_answer(out, answer.head);
  }

  void explain(Exchange& exchange) {
    const Answer& answer = ask([&] { return decode(exchange.request); },
                               [&] { return scorer_.explain(terms_, with_sd_); });
    const Version::Head& head = answer.head;
    const double z = answer.logits[0];
    std::vector<Contribution> parts = answer.contributions;
    std::ranges::stable_sort(parts, std::greater{},
                             [](const auto& part) { return std::abs(part.weight * part.x); });
    std::string& out = exchange.response.body;
    out = fmt::format(R"({{"p":{},"q":{},"r":{},"bias":{},"contributions":[)", sigmoid(z),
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
    if (with_sd_) append_exactly(out += R"(,"logit_sd":)", answer.logit_sds[0]);
    end_answer(out, head);
  }

 private:
  /// Whether JSON is flattened is a setting of the model, and scoring shows the settings at no
  /// cost. So a query is read as the last one was, and again if the model turns out to differ.
  const Answer& ask(const auto& read, const auto& score) {
    if (!has_model_) json_.set_flatten(current_settings()->flatten);
    for (;;) {
      const Verdict unreadable = read();
      const Verdict verdict = unreadable ? unreadable : score();
      const bool flatten = unreadable ? current_settings()->flatten : scorer_.settings().flatten;
      if (flatten == json_.flattens()) return counted(verdict);
      json_.set_flatten(flatten);
    }
  }

  /// A model that has once had its settings never loses them.
  std::shared_ptr<const FeatureSettings> current_settings() {
    std::shared_ptr settings = model_.current()->features;
    has_model_ = settings != nullptr;
    if (!has_model_) throw HttpError(503, "this replica has not caught up with a model yet");
    return settings;
  }

  const Answer& counted(const Verdict& verdict) {
    require_accepted(verdict);
    const Answer& answer = scorer_.answer();
    telemetry_.predictions.fetch_add(answer.logits.size(), std::memory_order_relaxed);
    if (answer.bounded_amounts > 0) telemetry_.bounded_amounts += answer.bounded_amounts;
    if (answer.unknown_features > 0) telemetry_.unknown_fields += answer.unknown_features;
    for (const std::string& field : answer.unknown_fields) {
      telemetry_.warn_once(
          Warning::unknown_field,
          fmt::format("queries have the field {}, which training has never seen", excerpt(field)));
    }
    return answer;
  }

  Verdict decode(Request& request) {
    const bool is_json = std::string_view(request.method) == "POST";
    Verdict verdict = is_json ? json_.decode_query(Padded::of(request.body), terms_)
                              : decode_query_string(request.query(), text_, terms_);
    with_sd_ = is_json && json_.asked_for_uncertainty();
    return verdict;
  }

  const ServedModel& model_;
  bool has_model_ = false;
  Scorer scorer_;
  Telemetry& telemetry_;
  std::size_t to_skip_ = 0;  ///< Before the next query for the sample.
  JsonDecoder json_;
  std::vector<Term> terms_;
  bool with_sd_ = false;  ///< For those.
  std::string text_;
  BatchQuery batch_;
};

}  // namespace

std::vector<Route> query_routes(const ServedModel& model, Telemetry& telemetry, Loop& bulk) {
  using Member = void (Queries::*)(Exchange&);
  const auto in_bulk = [&](Member member) {
    return [&, member](Exchange& exchange) {
      bulk.post([&, member, done = exchange.defer()] {
        // The scratch memory of a large query is not kept.
        exchange.attempt([&] {
          std::invoke(member, Queries(model, telemetry), exchange);
          exchange.memory.cover(exchange.response.body.capacity());
        });
        done();
      });
    };
  };
  const auto queries = std::make_shared<Queries>(model, telemetry);
  const auto by_size = [&](Member member) {
    return [queries, member, large = in_bulk(member)](Exchange& exchange) {
      if (exchange.request.body.size() > large_query_bytes) return large(exchange);
      std::invoke(member, *queries, exchange);
    };
  };
  return {
      {"POST", "/v1/predict", Role::query, by_size(&Queries::predict)},
      {"GET", "/v1/predict", Role::query, by_size(&Queries::predict)},
      {"POST", "/v1/predict/batch", Role::query, by_size(&Queries::predict_batch), 16 << 20},
      {"POST", "/v1/explain", Role::query, in_bulk(&Queries::explain)},
      {"GET", "/v1/explain", Role::query, in_bulk(&Queries::explain)},
  };
}

}  // namespace clickodds
