#include "core/scoring/scorer.hpp"

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "core/features/namer.hpp"

namespace clickodds {

Verdict Scorer::score(std::span<const Term> terms) {
  const auto lock = model_.read_lock();
  return score_one(terms);
}

Verdict Scorer::explain(std::span<const Term> terms) {
  const auto lock = model_.read_lock();
  if (auto rejection = score_one(terms)) return rejection;
  const auto add = [&](FeatureName name) {
    const std::size_t i = answer_.contributions.size();
    answer_.contributions.push_back(
        {std::move(name), features_.x(i), model_.sum({features_.hashes.subspan(i, 1)})});
  };
  for (const Single& one : encoder_->singles()) add({one.field->name, std::string(one.value)});
  encoder_->for_each_cross([&](const Single& a, const Single& b) { add(cross_name(a, b)); });
  return {};
}

Verdict Scorer::score_one(std::span<const Term> terms) {
  begin();
  if (auto rejection = encode(terms)) return rejection;
  answer_.logits.push_back(answer_.head.bias + model_.sum(features_));
  return {};
}

Verdict Scorer::score(const BatchQuery& batch) {
  const auto lock = model_.read_lock();
  begin();
  const bool crossed = settings_->crossed();
  items_.clear();
  std::size_t shared_terms = 0;
  double base = answer_.head.bias;
  for (std::size_t i = 0; i < batch.ends.size(); ++i) {
    const std::span<const Term> item = batch.item(i);
    // Items mostly have the same fields, and then the shared part is worked out once.
    if (i == 0 ||
        !std::ranges::equal(item, batch.item(i - 1), same_name, &Term::field, &Term::field)) {
      keep_shared_terms(batch, item);
      shared_terms = terms_.size();
      if (!crossed) {
        if (auto rejection = encode(terms_)) return rejection;
        base = answer_.head.bias + model_.sum(features_);
      }
    }
    if (crossed) {
      terms_.resize(shared_terms);
      terms_.insert(terms_.end(), item.begin(), item.end());
    }
    if (auto rejection = encode(crossed ? std::span(terms_) : item)) return rejection;
    model_.prefetch(features_);
    items_.add(features_);
    answer_.logits.push_back(base);
  }
  // By now the weights have arrived.
  ExampleList::Cursor cursor;
  for (double& logit : answer_.logits) logit += model_.sum(items_.next(cursor).features);
  return {};
}

void Scorer::begin() {
  if (settings_ != model_.features()) encoder_.emplace(*(settings_ = model_.features()));
  answer_.head = model_.head();
  answer_.logits.clear();
  answer_.contributions.clear();
  answer_.unknown_features = 0;
  answer_.unknown_fields.clear();
  work_ = 0;
}

Verdict Scorer::encode(std::span<const Term> terms) {
  if (auto rejection = encoder_->resolve(terms)) return rejection;
  if (answer_.head.warm) note_unknown_fields();
  features_ = encoder_->hash();
  work_ += std::max(features_.hashes.size(), terms.size());
  if (work_ <= max_batch_features) return {};
  return reject(Cause::limit, "the batch has more than the limit of {} features, crosses included",
                max_batch_features);
}

void Scorer::note_unknown_fields() {
  const NameSet& known = model_.fields();
  for (const Single& single : encoder_->singles()) {
    Field& field = *single.field;
    if (field.trained) continue;
    field.trained = known.contains(field.name) || known.size() >= Namer::max_fields;
    if (field.trained) continue;
    ++answer_.unknown_features;
    if (!std::exchange(field.reported, true)) answer_.unknown_fields.push_back(field.name);
  }
}

/// Puts in `terms_` the shared terms whose field the item does not have.
void Scorer::keep_shared_terms(const BatchQuery& batch, std::span<const Term> item) {
  overriding_.clear();
  for (const Term& term : item) overriding_.push_back(term.field);
  std::ranges::sort(overriding_);
  terms_.clear();
  for (const Term& term : batch.shared) {
    if (!std::ranges::binary_search(overriding_, term.field)) terms_.push_back(term);
  }
  work_ += batch.shared.size() - terms_.size();
}

}  // namespace clickodds
