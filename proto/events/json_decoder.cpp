#include "proto/events/json_decoder.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <iterator>
#include <utility>

#include "core/features/spelling.hpp"
#include "core/features/values.hpp"
#include "proto/events/json_walk.hpp"
#include "proto/events/values.hpp"

namespace clickodds {

enum class EventKey : std::uint8_t {
  features,
  label,
  id,
  click,
  weight,
  upstream_r,
  ts,
  served_p,
  conversion,
  label_delay,
  other,
  in_labels,  ///< A member of `labels`.
};

namespace {

constexpr std::array<std::string_view, 10> event_keys = {
    "features",   "label", "id",       "click",      "weight",
    "upstream_r", "ts",    "served_p", "conversion", "label_delay"};

EventKey find_event_key(std::string_view name) {
  return static_cast<EventKey>(std::ranges::find(event_keys, name) - event_keys.begin());
}

Verdict read_event_key(EventKey key, std::string_view text, Event& event) {
  switch (key) {
    case EventKey::label: return read_label(text, event);
    case EventKey::weight: return read_weight(text, event);
    case EventKey::upstream_r: return read_upstream_r(text, event);
    case EventKey::ts: return read_ts(text, event);
    case EventKey::served_p: read_served_p(text, event); return {};
    case EventKey::label_delay: read_label_delay(text, event); return {};
    case EventKey::id: event.id = category_name(text); return {};
    default: return {};
  }
}

/// With a value other than these, the key is as unknown as it has always been.
bool take_uncertainty(std::string_view name, JsonWalk::Value& value, bool& asked) {
  if (name != "uncertainty") return false;
  asked = value.raw_json_token().starts_with("true");
  return asked || value.raw_json_token().starts_with("false");
}

Verdict repeated_key(std::string_view key) {
  return reject(Cause::syntax, "the key {} appears twice", key);
}

Verdict missing_key(std::string_view key) {
  return reject(Cause::syntax, "the key {} is missing", key);
}

bool is_of_impression(const Term& term) {
  return is_within(term.field, JsonWalk::impressions_key);
}

/// An item's `imp` replaces the shared one whole, and not field by field. So once any item has its
/// own, the shared one moves into those that do not. `several` rejects a shared one that is a list.
Verdict hand_down_impression(BatchQuery& batch, const Verdict& several) {
  const auto is_whole = [](const Term& term) { return term.field == JsonWalk::impressions_key; };
  if (std::ranges::none_of(batch.terms, is_whole)) return several;
  std::vector<Term> shared;
  std::ranges::copy_if(batch.shared, std::back_inserter(shared), is_of_impression);
  if (shared.empty()) return {};
  std::erase_if(batch.shared, is_of_impression);

  std::vector<Term> terms;
  std::vector<std::size_t> ends;
  std::size_t work = 0;
  for (std::size_t i = 0; i < batch.ends.size(); ++i) {
    const std::span<const Term> item = batch.item(i);
    terms.insert(terms.end(), item.begin(), item.end());
    if (std::ranges::none_of(item, is_whole)) {
      if (several) return several;
      work += shared.size() * (item.size() + 1);
      if (work > BatchQuery::max_features) {
        return reject(Cause::limit, "the batch has more than the limit of {} features",
                      BatchQuery::max_features);
      }
      std::ranges::copy_if(shared, std::back_inserter(terms), [&](const Term& term) {
        return std::ranges::count(item, term.field, &Term::field) == 0;
      });
    }
    ends.push_back(terms.size());
  }
  batch.terms = std::move(terms);
  batch.ends = std::move(ends);
  return {};
}

}  // namespace

JsonDecoder::JsonDecoder() : walk_(std::make_unique<JsonWalk>()) {}
JsonDecoder::~JsonDecoder() = default;

void JsonDecoder::set_flatten(bool flatten) {
  walk_->set_flatten(flatten);
}

bool JsonDecoder::flattens() const {
  return walk_->flattens();
}

Verdict JsonDecoder::decode_event(Padded json, Event& event) {
  ignored_keys_.clear();
  labels_.clear();
  // A template does not know the paths that flattened fields are named by.
  if (walk_->flattens()) return parse_event(json, event);
  if (read_by_template(json, event)) return {};
  if (auto rejection = parse_event(json, event)) return rejection;
  if (template_.wants(json.text) && event.kind != EventKind::click && !std::isnan(event.served_p))
    learn_template(json.text);
  return {};
}

bool JsonDecoder::read_by_template(Padded json, Event& event) {
  if (!template_.read(json, event)) return false;
  for (auto next = template_keys_.begin(); const auto& [name, text, x] : template_.scalars()) {
    const EventKey key = *next++;
    if (text.empty()) continue;
    if (key == EventKey::in_labels) {
      labels_.push_back(read_named_label(name, text));
      event.labels = labels_;
    } else if (read_event_key(key, text, event)) {
      event.clear();  // Parsing finds the first of the faults.
      labels_.clear();
      return false;
    }
  }
  return true;
}

void JsonDecoder::learn_template(std::string_view json) {
  // A label that is nested is no scalar, and would be lost.
  const bool has_all_labels =
      std::ssize(labels_) == std::ranges::count(scalar_keys_, EventKey::in_labels);
  if (has_all_labels && json.find('\\') == json.npos && template_.learn(json, terms_, scalars_))
    template_keys_ = scalar_keys_;
}

Verdict JsonDecoder::parse_event(Padded json, Event& event) {
  std::bitset<event_keys.size()> seen;
  LateOutcome late;
  terms_.clear();
  outer_terms_.clear();
  scalars_.clear();
  scalar_keys_.clear();
  const auto note_scalar = [this](EventKey key, std::string_view name, std::string_view text) {
    scalars_.push_back({name, text});
    scalar_keys_.push_back(key);
  };
  const auto add_label = [&](std::string_view outcome, JsonWalk::Value value) {
    if (JsonWalk::is_nested(value)) {
      labels_.push_back({outcome, Label::Value::unreadable});
      return walk_->skip(value);
    }
    std::string_view text;
    Verdict verdict = walk_->scalar(outcome, value, text);
    if (verdict || text.empty()) return verdict;
    note_scalar(EventKey::in_labels, outcome, text);
    labels_.push_back(read_named_label(outcome, text));
    return verdict;
  };
  Verdict verdict = walk_->parse(json, [&](std::string_view name, JsonWalk::Value value) {
    const EventKey key = find_event_key(name);
    if (name == "labels" && !walk_->flattens() && value.raw_json_token().starts_with('{'))
      return walk_->members(name, value, add_label);
    if (key == EventKey::other) {
      ignored_keys_.push_back(name);
      if (walk_->flattens()) return walk_->field(name, value, outer_terms_);
    }
    const bool can_reject = key < EventKey::served_p;
    if (!can_reject && JsonWalk::is_nested(value)) {
      if (key == EventKey::served_p) event.served_p = NAN;
      return walk_->skip(value);
    }
    if (can_reject) {
      if (seen[static_cast<std::size_t>(key)]) return repeated_key(name);
      seen[static_cast<std::size_t>(key)] = true;
    }
    if (key == EventKey::features) return walk_->features(name, value, terms_);
    std::string_view text;
    if (auto rejection = walk_->scalar(name, value, text)) return rejection;
    if (text.empty()) return Verdict{};
    if (key == EventKey::click) late.click = text;
    if (key == EventKey::conversion && late.conversion.empty()) late.conversion = text;
    if (name == "outcome") late.outcome = text;
    note_scalar(key, name, text);
    return read_event_key(key, text, event);
  });
  if (walk_->flattens()) take_flattened_labels(outer_terms_, outcomes_, labels_);
  event.labels = labels_;
  event.terms = terms_;
  if (verdict || seen[static_cast<std::size_t>(EventKey::features)]) return verdict;
  if (outer_terms_.size() == 1 && outer_terms_[0].field == "outcome")
    late.outcome = outer_terms_[0].value;
  return finish_without_features(late, event);
}

Verdict JsonDecoder::finish_without_features(const LateOutcome& late, Event& event) {
  ignored_keys_.clear();
  const std::string_view id = late.click.empty() ? late.conversion : late.click;
  if (event.labelled() || (id.empty() && late.outcome.empty())) {
    event.terms = outer_terms_;
    return outer_terms_.empty() ? missing_key("features") : Verdict{};
  }
  event.kind = EventKind::click;
  if (id.empty()) {
    event.outcome = late.outcome;
    return event.id.empty() ? reject(Cause::join, "an outcome needs its impression's id")
                            : Verdict{};
  }
  event.id = category_name(id);
  if (late.click.empty()) event.outcome = {};
  return {};
}

Verdict JsonDecoder::decode_query(Padded json, std::vector<Term>& terms) {
  terms.clear();
  outer_terms_.clear();
  bool seen = uncertainty_ = false;
  Verdict verdict = walk_->parse(json, [&](std::string_view name, JsonWalk::Value value) {
    if (take_uncertainty(name, value, uncertainty_)) return walk_->skip(value);
    if (name != "features") {
      const bool is_field = walk_->flattens() && find_event_key(name) == EventKey::other;
      return is_field ? walk_->field(name, value, outer_terms_) : walk_->skip(value);
    }
    return std::exchange(seen, true) ? repeated_key(name) : walk_->features(name, value, terms);
  });
  if (!verdict) verdict = walk_->require_one_impression();
  if (verdict || seen) return verdict;
  terms = outer_terms_;
  return terms.empty() ? missing_key("features") : Verdict{};
}

Verdict JsonDecoder::decode_batch(Padded json, BatchQuery& batch) {
  batch.shared.clear();
  batch.terms.clear();
  batch.ends.clear();
  const auto add_item = [&](JsonWalk::Value item) {
    if (batch.ends.size() == BatchQuery::max_items) {
      return reject(Cause::limit, "items has more than the limit of {}", BatchQuery::max_items);
    }
    Verdict verdict = walk_->features("an item", item, batch.terms);
    if (!verdict) verdict = walk_->require_one_impression();
    if (verdict)
      verdict->message = fmt::format("items[{}]: {}", batch.ends.size(), verdict->message);
    batch.ends.push_back(batch.terms.size());
    return verdict;
  };
  Verdict several_shared;
  bool seen_shared = false;
  bool seen_items = uncertainty_ = false;
  Verdict verdict = walk_->parse(json, [&](std::string_view name, JsonWalk::Value value) {
    take_uncertainty(name, value, uncertainty_);
    if (name != "shared" && name != "items") return walk_->skip(value);
    if (std::exchange(name == "items" ? seen_items : seen_shared, true)) return repeated_key(name);
    if (name == "items") return walk_->elements(name, value, add_item);
    Verdict flaw = walk_->features(name, value, batch.shared);
    several_shared = walk_->require_one_impression();
    return flaw;
  });
  if (verdict || !seen_items) return verdict ? verdict : missing_key("items");
  return walk_->flattens() ? hand_down_impression(batch, several_shared) : Verdict{};
}

Verdict JsonDecoder::require_one_impression() {
  return walk_->require_one_impression();
}

}  // namespace clickodds
