#include "proto/events/json_decoder.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <utility>

#include "core/features/values.hpp"
#include "proto/events/json_walk.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

enum EventKey { features_key, label_key, id_key, click_key, weight_key, upstream_r_key, ts_key };
constexpr std::array<std::string_view, 7> event_keys = {"features", "label",      "id", "click",
                                                        "weight",   "upstream_r", "ts"};

Verdict read_event_key(EventKey key, std::string_view text, Event& event) {
  switch (key) {
    case label_key: return read_label(text, event);
    case weight_key: return read_weight(text, event);
    case upstream_r_key: return read_upstream_r(text, event);
    case ts_key: return read_ts(text, event);
    default: event.id = category_name(text); return {};
  }
}

Verdict repeated_key(std::string_view key) {
  return reject(Cause::syntax, "the key {} appears twice", key);
}

Verdict missing_key(std::string_view key) {
  return reject(Cause::syntax, "the key {} is missing", key);
}

}  // namespace

JsonDecoder::JsonDecoder() : walk_(std::make_unique<JsonWalk>()) {}
JsonDecoder::~JsonDecoder() = default;

Verdict JsonDecoder::decode_event(Padded json, Event& event) {
  std::bitset<event_keys.size()> seen;
  std::string_view clicked;
  Verdict verdict = walk_->parse(json, [&](std::string_view name, JsonWalk::Value value) {
    const std::size_t key = std::ranges::find(event_keys, name) - event_keys.begin();
    if (key == event_keys.size()) return walk_->skip(value);
    if (seen[key]) return repeated_key(name);
    seen[key] = true;
    if (key == features_key) return walk_->features(name, value, event.terms);
    std::string_view text;
    if (auto rejection = walk_->scalar(name, value, text)) return rejection;
    if (key == click_key) clicked = text;
    if (key == click_key || text.empty()) return Verdict{};
    return read_event_key(static_cast<EventKey>(key), text, event);
  });
  if (verdict || seen[features_key]) return verdict;
  if (clicked.empty() || event.labelled()) return missing_key("features");
  event.kind = EventKind::click;
  event.id = category_name(clicked);
  return {};
}

Verdict JsonDecoder::decode_query(Padded json, std::vector<Term>& terms) {
  terms.clear();
  bool seen = false;
  Verdict verdict = walk_->parse(json, [&](std::string_view name, JsonWalk::Value value) {
    if (name != "features") return walk_->skip(value);
    return std::exchange(seen, true) ? repeated_key(name) : walk_->features(name, value, terms);
  });
  return verdict || seen ? verdict : missing_key("features");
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
    if (verdict)
      verdict->message = fmt::format("items[{}]: {}", batch.ends.size(), verdict->message);
    batch.ends.push_back(batch.terms.size());
    return verdict;
  };
  bool seen_shared = false;
  bool seen_items = false;
  Verdict verdict = walk_->parse(json, [&](std::string_view name, JsonWalk::Value value) {
    if (name != "shared" && name != "items") return walk_->skip(value);
    if (std::exchange(name == "items" ? seen_items : seen_shared, true)) return repeated_key(name);
    return name == "items" ? walk_->elements(name, value, add_item)
                           : walk_->features(name, value, batch.shared);
  });
  return verdict || seen_items ? verdict : missing_key("items");
}

}  // namespace clickodds
