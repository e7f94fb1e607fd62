#include "proto/events/event_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <span>

namespace clickodds {
namespace {

/// The terms of one field, in the plainest form that holds them.
void append_field(std::string& out, std::span<const Term> terms) {
  const bool plain =
      std::ranges::all_of(terms, [](const Term& t) { return t.x == (t.value.empty() ? 0 : 1); });
  const bool wrapped = !plain || terms.size() > 1;
  append_json_string(out, terms[0].field);
  out += ':';
  if (wrapped) out += plain ? '[' : '{';
  for (const Term& term : terms) {
    if (&term != terms.data()) out += ',';
    append_json_string(out, term.value);
    if (!plain) fmt::format_to(std::back_inserter(out), ":{}", double{term.x});
  }
  if (wrapped) out += plain ? ']' : '}';
}

void append_labels(std::string& out, std::span<const Label> labels) {
  constexpr std::array values = {":0,", ":1,", R"(:"unreadable",)"};
  out += R"("labels":{)";
  for (const auto& [outcome, value] : labels) {
    append_json_string(out, outcome);
    out += values[static_cast<std::size_t>(value)];
  }
  out.back() = '}';
  out += ',';
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ') {
      fmt::format_to(std::back_inserter(out), "\\u{:04x}", int{c});
      continue;
    }
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  out += '"';
}

void append_json_line(std::string& out, const Event& event) {
  const auto append_number = [&](std::string_view key, double number) {
    fmt::format_to(std::back_inserter(out), "\"{}\":{},", key, number);
  };
  out += '{';
  if (event.labelled()) out += event.kind == EventKind::positive ? "\"label\":1," : "\"label\":0,";
  if (event.weight != 1) append_number("weight", event.weight);
  if (event.upstream_r) append_number("upstream_r", *event.upstream_r);
  if (event.ts) append_number("ts", *event.ts);
  if (event.served_p > 0) append_number("served_p", event.served_p);
  if (event.label_delay > 0) append_number("label_delay", event.label_delay);
  if (!event.labels.empty()) append_labels(out, event.labels);
  if (event.kind == EventKind::click) {
    if (event.outcome.empty() || event.outcome == click_outcome) {
      out += event.outcome.empty() ? R"("conversion":)" : R"("click":)";
    } else {
      append_json_string(out += R"("outcome":)", event.outcome);
      out += R"(,"id":)";
    }
    append_json_string(out, event.id);
    out += "}\n";
    return;
  }
  if (!event.id.empty()) {
    append_json_string(out += "\"id\":", event.id);
    out += ',';
  }
  out += "\"features\":{";
  for (auto run = event.terms.begin(); run != event.terms.end();) {
    const auto end = std::find_if(run, event.terms.end(),
                                  [&](const Term& term) { return term.field != run->field; });
    if (run != event.terms.begin()) out += ',';
    append_field(out, {run, end});
    run = end;
  }
  out += "}}\n";
}

}  // namespace clickodds
