#include "proto/datasets/flat_json.hpp"

#include "proto/events/json_walk.hpp"

namespace clickodds {

FlatJsonDecoder::FlatJsonDecoder(bool flatten) : walk_(std::make_unique<JsonWalk>()) {
  walk_->set_flatten(flatten);
}

FlatJsonDecoder::~FlatJsonDecoder() = default;

std::optional<std::vector<std::string>> FlatJsonDecoder::keys_of(Padded json) {
  std::vector<std::string> keys;
  const Verdict verdict = walk_->parse(json, [&](std::string_view key, JsonWalk::Value value) {
    keys.emplace_back(key);
    return walk_->skip(value);
  });
  return verdict ? std::nullopt : std::optional(std::move(keys));
}

Verdict FlatJsonDecoder::for_each_scalar(Padded json, const VisitScalar& visit) {
  return walk_->parse(json, [&](std::string_view key, JsonWalk::Value value) {
    std::string_view text;
    const Verdict verdict = walk_->scalar(key, value, text);
    return verdict ? verdict : visit(key, text);
  });
}

Verdict FlatJsonDecoder::decode(Padded json, Schema& schema, Event& event) {
  constexpr std::size_t max_column_bytes = 4 << 20;  // Each row may bring keys of its own.
  if (column_bytes_ > max_column_bytes) {
    columns_.clear();
    column_bytes_ = 0;
  }
  flat_.clear();
  nested_.clear();
  ignored_keys_.clear();
  std::string_view label;
  bool has_nested = false;
  bool has_label = false;
  Verdict verdict = walk_->parse(json, [&](std::string_view key, JsonWalk::Value value) {
    if (key == "features" && value.raw_json_token().starts_with('{')) {
      has_nested = true;
      return walk_->features(key, value, nested_);
    }
    auto found = columns_.find(key);
    if (found == columns_.end()) {
      found = columns_.emplace(key, schema.describe(key)).first;
      column_bytes_ += sizeof(*found) + 2 * key.size();
    }
    const Column& column = found->second;
    if (column.role == Column::Role::ignored) flat_.push_back(column.absent_term());
    if (column.is_unread()) return walk_->skip(value);
    if (column.is_feature()) {
      ignored_keys_.push_back(key);
      return walk_->field(column.name, value, flat_);
    }
    if (column.role == Column::Role::label && std::exchange(has_label, true)) {
      return reject(Cause::syntax, "the key {} appears twice", column.name);
    }
    std::string_view text;
    if (auto rejection = walk_->scalar(key, value, text)) return rejection;
    if (column.role != Column::Role::label) return schema.read(column, text, event);
    label = text;
    return Verdict{};
  });
  if (!has_nested) ignored_keys_.clear();
  if (!verdict && schema.options().labels_unused) verdict = walk_->require_one_impression();
  return verdict ? verdict : schema.finish(label, has_nested ? nested_ : flat_, event);
}

Verdict FlatJsonDecoder::read_cell(std::string_view field, bool holds_fields, std::string_view cell,
                                   TextStore& store, std::vector<Term>& terms) {
  wrapped_.assign("{\"\":").append(cell).append("}");
  nested_.clear();
  int members = 0;
  Verdict verdict =
      walk_->parse(Padded::of(wrapped_), [&](std::string_view, JsonWalk::Value value) {
        if (++members > 1) return reject(Cause::syntax, "there is more after the JSON");
        return holds_fields ? walk_->features(field, value, nested_)
                            : walk_->field(field, value, nested_);
      });
  if (verdict) return verdict;
  for (const Term& term : nested_) {
    const std::string_view text = store.add().append(term.field).append(term.value);
    terms.push_back({text.substr(0, term.field.size()), text.substr(term.field.size()), term.x});
  }
  return {};
}

}  // namespace clickodds
