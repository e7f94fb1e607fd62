#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/logistic.hpp"
#include "proto/events/event_writer.hpp"
#include "proto/events/query_string.hpp"
#include "server/api/predictor.hpp"
#include "server/api/routes.hpp"

namespace clickodds {
namespace {

/// In the fewest digits that read back as the same number.
void append_exactly(std::string& out, auto number) {
  std::array<char, 32> text;
  out.append(text.data(), std::to_chars(text.begin(), text.end(), number).ptr);
}

void end_answer(std::string& out, const ServedModel::Head& head) {
  append_exactly(out += R"(,"model_version":)", head.version);
  out += head.warm ? "}\n" : ",\"warm\":false}\n";
}

class Queries {
 public:
  Queries(const ServedModel& model, Telemetry& telemetry) : predictor_(model, telemetry) {}

  void predict(Exchange& exchange) {
    const auto& [head, logits] = predictor_.predict(decode(exchange.request));
    append_exactly(exchange.response.body += R"({"p":)", sigmoid(logits[0]));
    end_answer(exchange.response.body, head);
  }

  void predict_batch(Exchange& exchange) {
    require_accepted(json_.decode_batch(Padded::of(exchange.request.body), batch_));
    const auto& [head, logits] = predictor_.predict(batch_);
    std::string& out = exchange.response.body += R"({"p":[)";
    for (const double z : logits) {
      append_exactly(out, sigmoid(z));
      out += ',';
    }
    if (!logits.empty()) out.pop_back();
    end_answer(out += ']', head);
  }

  void explain(Exchange& exchange) {
    std::vector<Predictor::Contribution> parts;
    const auto& [head, logits] = predictor_.predict(decode(exchange.request), &parts);
    std::ranges::stable_sort(parts, std::greater{},
                             [](const auto& part) { return std::abs(part.weight * part.x); });
    std::string& out = exchange.response.body;
    out = fmt::format(R"({{"p":{},"q":{},"r":{},"bias":{},"contributions":[)", sigmoid(logits[0]),
                      sigmoid(logits[0] + std::log(head.r)), head.r, head.bias);
    for (const auto& [name, x, weight] : parts) {
      append_json_string(out += R"({"field":)", name.field);
      append_json_string(out += R"(,"value":)", name.value);
      out += fmt::format(R"(,"x":{},"weight":{},"contribution":{}}},)", x, weight, weight * x);
    }
    if (!parts.empty()) out.pop_back();
    end_answer(out += ']', head);
  }

 private:
  std::span<const Term> decode(Request& request) {
    require_accepted(std::string_view(request.method) == "POST"
                         ? json_.decode_query(Padded::of(request.body), terms_)
                         : decode_query_string(request.query(), text_, terms_));
    return terms_;
  }

  Predictor predictor_;
  JsonDecoder json_;
  std::vector<Term> terms_;
  std::string text_;
  BatchQuery batch_;
};

}  // namespace

std::vector<Route> query_routes(const ServedModel& model, Telemetry& telemetry) {
  const auto queries = std::make_shared<Queries>(model, telemetry);
  const auto to = [&](auto member) { return std::bind_front(member, queries); };
  return {
      {"POST", "/v1/predict", Role::query, to(&Queries::predict)},
      {"GET", "/v1/predict", Role::query, to(&Queries::predict)},
      {"POST", "/v1/predict/batch", Role::query, to(&Queries::predict_batch), 16 << 20},
      {"POST", "/v1/explain", Role::query, to(&Queries::explain)},
      {"GET", "/v1/explain", Role::query, to(&Queries::explain)},
  };
}

}  // namespace clickodds
