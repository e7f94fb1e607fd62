#include "server/api/predictor.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/features/namer.hpp"
#include "server/http/exchange.hpp"

namespace clickodds {

void require_accepted(const Verdict& rejection) {
  if (!rejection) return;
  throw HttpError(rejection->cause == Cause::limit ? 413 : 400, "{}", rejection->message);
}

const Predictor::Answer& Predictor::predict(std::span<const Term> terms,
                                            std::vector<Contribution>* parts) {
  auto lock = model_.read_lock();
  begin();
  const Features features = encode(terms);
  answer_.logits.push_back(answer_.head.bias + model_.sum(features));

  if (parts != nullptr) {
    const auto add = [&](FeatureName name) {
      const std::size_t i = parts->size();
      parts->push_back(
          {std::move(name), features.x(i), model_.sum({features.hashes.subspan(i, 1)})});
    };
    for (const Single& one : encoder_->singles()) add({one.field->name, std::string(one.value)});
    encoder_->for_each_cross([&](const Single& a, const Single& b) { add(cross_name(a, b)); });
  }
  lock.unlock();
  return finish();
}

const Predictor::Answer& Predictor::predict(const BatchQuery& batch) {
  auto lock = model_.read_lock();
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
      if (!crossed) base = answer_.head.bias + model_.sum(encode(terms_));
    }
    if (crossed) {
      terms_.resize(shared_terms);
      terms_.insert(terms_.end(), item.begin(), item.end());
    }
    const Features features = encode(crossed ? std::span(terms_) : item);
    model_.prefetch(features);
    items_.add(features);
    answer_.logits.push_back(base);
  }
  // By now the weights have arrived.
  ExampleList::Cursor cursor;
  for (double& logit : answer_.logits) logit += model_.sum(items_.next(cursor).features);
  lock.unlock();
  return finish();
}

void Predictor::begin() {
  if (!model_.features()) throw HttpError(503, "this replica has not caught up with a model yet");
  if (settings_ != model_.features()) encoder_.emplace(*(settings_ = model_.features()));
  answer_.head = model_.head();
  answer_.logits.clear();
  unknown_.clear();
  features_ = 0;
}

Features Predictor::encode(std::span<const Term> terms) {
  require_accepted(encoder_->resolve(terms));
  if (answer_.head.warm) note_unknown_fields();
  const Features features = encoder_->hash();
  features_ += std::max(features.hashes.size(), terms.size());
  if (features_ > max_batch_features) {
    throw HttpError(413, "the batch has more than the limit of {} features, crosses included",
                    max_batch_features);
  }
  return features;
}

void Predictor::note_unknown_fields() {
  const NameSet& known = model_.fields();
  for (const Single& single : encoder_->singles()) {
    Field& field = *single.field;
    if (field.trained) continue;
    field.trained = known.contains(field.name) || known.size() >= Namer::max_fields;
    if (field.trained) continue;
    ++telemetry_.unknown_fields;
    if (!std::exchange(field.reported, true)) unknown_.push_back(field.name);
  }
}

/// Puts in `terms_` the shared terms whose field the item does not have.
void Predictor::keep_shared_terms(const BatchQuery& batch, std::span<const Term> item) {
  overriding_.clear();
  for (const Term& term : item) overriding_.push_back(term.field);
  std::ranges::sort(overriding_);
  terms_.clear();
  for (const Term& term : batch.shared) {
    if (!std::ranges::binary_search(overriding_, term.field)) terms_.push_back(term);
  }
  features_ += batch.shared.size() - terms_.size();
}

const Predictor::Answer& Predictor::finish() {
  telemetry_.predictions.fetch_add(answer_.logits.size(), std::memory_order_relaxed);
  for (const std::string& field : unknown_) {
    telemetry_.warn_once(
        Warning::unknown_field,
        fmt::format("queries have the field {}, which training has never seen", excerpt(field)));
  }
  return answer_;
}

}  // namespace clickodds
