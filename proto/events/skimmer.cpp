#include "proto/events/skimmer.hpp"

#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/features/values.hpp"
#include "proto/events/event_writer.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

bool is_json_line(const Line& line) {
  return !line.too_long && line.first_mark() == '{';
}

bool is_nested_token(std::string_view token) {
  return token.front() == '{' || token.front() == '[';
}

}  // namespace

Skimmer::Skimmer(std::string outcome) : outcome_(std::move(outcome)) {
  decoder_.set_flatten(true);  // It then takes what a learner takes with or without --flatten.
}

/// A string's content, a number or a boolean as written, or nothing.
inline std::string_view Skimmer::text_of(std::string_view token) {
  if (token.front() != '"') return token == "null" || is_nested_token(token) ? "" : token;
  if (!splitter_.has_escapes()) return token.substr(1, token.size() - 2);
  return unescape(token);
}

std::string_view Skimmer::unescape(std::string_view token) {
  const auto parsed = nlohmann::json::parse(token, nullptr, /*allow_exceptions=*/false);
  return unescaped_.emplace_back(parsed.is_string() ? parsed.get<std::string>() : "");
}

/// For a line that cannot be skimmed. The parser says best what is wrong with it.
Verdict Skimmer::explain(const Line& line) {
  if (auto rejection = check(line)) return rejection;
  return reject(Cause::syntax, "the line is neither an event nor an outcome with an id");
}

Verdict Skimmer::skim(const Line& line, Skim& skim) {
  skim = {};
  if (auto rejection = is_json_line(line) ? skim_json(line, skim) : check(line)) return rejection;
  skim.ts = event_.ts;
  if (skim.kind == Skim::Kind::outcome) return {};
  skim.id = event_.id;
  skim.label = event_.kind == EventKind::positive;
  if (event_.labelled()) skim.kind = Skim::Kind::labelled;
  if (event_.labelled() || !skim.id.empty()) return {};
  return reject(Cause::label, "the event has no label, and no id for a click to name");
}

Verdict Skimmer::skim_json(const Line& line, Skim& skim) {
  event_.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  if (!splitter_.split(line)) return explain(line);
  bool has_features = false;
  bool has_fields = false;
  std::string_view click;
  std::string_view conversion;
  std::string_view outcome;
  std::string_view labels;
  for (const auto& [quoted_key, value] : splitter_.members()) {
    const std::string_view key = text_of(quoted_key);
    const std::string_view text = text_of(value);
    if (key == "features") {
      has_features = true;
    } else if (key == "id") {
      event_.id = category_name(text);
    } else if (key == "ts") {
      if (!text.empty() && read_ts(text, event_)) return explain(line);
    } else if (key == "label") {
      if (!text.empty() && read_label(text, event_)) return explain(line);
    } else if (key == "click") {
      click = text;
    } else if (key == "conversion") {
      if (conversion.empty()) conversion = text;
    } else {
      has_fields = true;
      if (key == "outcome") outcome = text;
      if (key == "labels") labels = value;
    }
  }
  if (!has_features && !event_.labelled() && !(click.empty() && conversion.empty())) {
    skim = {.kind = Skim::Kind::outcome,
            .outcome = click.empty() ? "conversion" : "click",
            .id = category_name(click.empty() ? conversion : click)};
    return {};
  }
  if (!has_features && !event_.labelled() && !outcome.empty()) {
    skim = {.kind = Skim::Kind::outcome, .outcome = outcome, .id = event_.id};
    return skim.id.empty() ? reject(Cause::join, "an outcome needs its impression's id")
                           : Verdict{};
  }
  if (!has_features && !has_fields) return explain(line);
  return labels.empty() || event_.labelled() ? Verdict{} : skim_labels(labels);
}

Verdict Skimmer::skim_labels(std::string_view labels) {
  if (!splitter_.split({labels})) return {};
  for (const auto& [key, value] : splitter_.members()) {
    if (text_of(key) == outcome_ && value != "null") return read_label(text_of(value), event_);
  }
  return {};
}

Verdict Skimmer::write(const Line& line, const Labelling& labelling, std::string& out) {
  if (auto rejection = check(line)) return rejection;
  const double upstream_r = labelling.r * event_.upstream_r.value_or(1);
  if (upstream_r > max_multiplier) {
    return reject(Cause::upstream_r, "upstream_r times r must be at most {:g}, not {}",
                  max_multiplier, upstream_r);
  }
  Padded json = line;
  if (!is_json_line(line)) {
    converted_.clear();
    append_json_line(converted_, event_);
    json = Padded::of(converted_);
  }
  if (!splitter_.split(json)) return explain(line);

  const auto end = std::back_inserter(out);
  const bool has_delay = labelling.label_delay > 0;
  fmt::format_to(end, R"({{"label":{:d},"upstream_r":{})", labelling.label, upstream_r);
  if (has_delay) fmt::format_to(end, R"(,"label_delay":{})", labelling.label_delay);
  if (!event_.ts) fmt::format_to(end, R"(,"ts":{})", labelling.ts);
  for (const auto& [quoted_key, value] : splitter_.members()) {
    const std::string_view key = text_of(quoted_key);
    const bool replaced = key == "label" || key == "upstream_r" ||
                          (key == "label_delay" && has_delay) || (key == "ts" && !event_.ts);
    if (!replaced) (((out += ',') += quoted_key) += ':') += value;
  }
  out += '}';
  return {};
}

}  // namespace clickodds
