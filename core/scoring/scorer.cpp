#include "core/scoring/scorer.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/base/text.hpp"
#include "core/features/namer.hpp"
#include "core/model/listing.hpp"

namespace clickodds {
namespace {

struct Glance {
  /// What there is to compare and hash. A name that was sent once counts for each of its values.
  std::size_t text_bytes = 0;
  bool same_fields = false;
};

/// A caller in the same process mostly passes one string for a field's name, which spares reading
/// it.
bool same_field(const Term& a, const Term& b) {
  return (a.field.data() == b.field.data() && a.field.size() == b.field.size()) ||
         same_name(a.field, b.field);
}

Glance glance_at(std::span<const Term> terms, std::span<const Term> earlier = {}) {
  Glance glance{.same_fields = terms.size() == earlier.size()};
  for (std::size_t i = 0; const Term& term : terms) {
    glance.text_bytes += term.field.size() + term.value.size();
    // Past the limit the batch is refused, and there is no need to read on.
    glance.same_fields = glance.same_fields && glance.text_bytes <= Scorer::max_batch_text_bytes &&
                         same_field(term, earlier[i++]);
  }
  return glance;
}

/// Bids cannot have a training-only field, so one that a query has even so is left out.
FeatureSettings for_queries(FeatureSettings settings) {
  settings.ignore.merge(settings.training_only);
  return settings;
}

}  // namespace

/// Encodes for the model as it was last seen, and again in the rare case that this has changed.
Verdict Scorer::run(bool with_sd, const auto& encode_query, const auto& weigh) {
  for (;; encoder_.emplace(for_queries(*settings_), *fields_)) {
    answer_.logits.clear();
    answer_.logit_sds.clear();
    answer_.contributions.clear();
    answer_.bounded_amounts = answer_.unknown_features = work_ = text_bytes_ = 0;
    answer_.unknown_fields.clear();
    ++number_;
    Verdict verdict = encoder_ ? encode_query() : Verdict{};

    const auto version = model_.current_with_table();
    if (!version->features) return reject(Cause::value, "the model has been deleted");
    const bool was_warm = std::exchange(answer_.head, version->head).warm;
    if (settings_ == version->features && fields_ == version->fields &&
        was_warm == answer_.head.warm) {
      weights_ = version->weights;
      if (with_sd && !weights_.bias_variance) {
        return reject(Cause::value,
                      "uncertainty needs a model that the optimizer auto has learned");
      }
      shared_uncertainty_ = with_sd ? std::optional(Uncertainty()) : std::nullopt;
      share({});
      if (!verdict) weigh();
      return verdict;
    }
    settings_ = version->features;
    fields_ = version->fields;
  }
}

Verdict Scorer::score(std::span<const Term> terms, bool with_sd) {
  const auto weigh = [this] {
    weights_.prefetch(features_);
    add_item(features_);
  };
  return run(with_sd, [&] { return encode(terms); }, weigh);
}

Verdict Scorer::score(const BatchQuery& batch, bool with_sd) {
  const auto item_at = [&](std::size_t i) { return batch.item(i); };
  return score({batch.shared, batch.ends.size(), item_at}, with_sd);
}

Verdict Scorer::score(const BatchView& batch, bool with_sd) {
  return run(with_sd, [&] { return encode_batch(batch); }, [this] { weigh_batch(); });
}

Verdict Scorer::explain(std::span<const Term> terms, bool with_sd) {
  const auto encode_and_name = [&] {
    Verdict rejection = encode(terms);
    return rejection ? rejection : name_contributions();
  };
  return run(with_sd, encode_and_name, [this] {
    add_item(features_);
    for (std::size_t i = 0; Contribution& part : answer_.contributions) {
      part.x = weights_.x(features_, i);
      part.weight = weights_.weight(features_.hashes[i], lookup_.numbers()[i]);
      if (!weights_.of(features_.hashes[i]).used()) part.unknown = Unknown::value;
      if (i < features_.singles && !fields_->contains(part.name.field))
        part.unknown = Unknown::field;
      ++i;
    }
    explain_chosen_crosses();
    explain_bias_and_absent();
    if (weights_.interactions != nullptr) explain_interactions();
  });
}

void Scorer::weigh_batch() {
  weights_.prefetch(ExampleList::first_upcoming(parts_.features));
  for (ExampleList::Cursor cursor; const bool is_shared : is_shared_) {
    const Features features = parts_.next(cursor).features;
    is_shared ? share(features) : add_item(features);
  }
}

/// Does the work for the fields that the next items have in common.
void Scorer::share(const Features& features) {
  shared_ = features;
  shared_lookup_.find(*weights_.fields, features);
  shared_logit_ = weights_.mix.bias() + sum(features, shared_lookup_);
  if (shared_uncertainty_) shared_uncertainty_.emplace().add(weights_, features, shared_lookup_);
  if (weights_.interactions != nullptr) shared_pass_->start(weights_, features, shared_lookup_);
}

void Scorer::add_item(const Features& own) {
  lookup_.find(*weights_.fields, own, shared_);
  double z = shared_logit_ + sum(own, lookup_) +
             weights_.mix.of_lanes(widen(weights_.absent_sums(lookup_)));
  if (weights_.interactions != nullptr) {
    shared_pass_->start_item(*pass_, weights_, own, lookup_);
    pass_->finish(weights_, z);
    const Logits& shares = weights_.mix.share;
    z += shares[pairs_term] * pass_->pairs() + shares[network_term] * pass_->network();
  }
  answer_.logits.push_back(z);
  if (!shared_uncertainty_) return;
  Uncertainty uncertainty = *shared_uncertainty_;
  uncertainty.add(weights_, own, lookup_);
  uncertainty.add_absent(weights_, lookup_);
  answer_.logit_sds.push_back(uncertainty.logit_sd(weights_));
}

double Scorer::sum(const Features& features, const FieldLookup& lookup) {
  for (std::size_t i = 0; i < features.values.size(); ++i) {
    answer_.bounded_amounts += weights_.x(features, i) != features.values[i] ? 1 : 0;
  }
  return weights_.mix.of_lanes(weights_.present_sums(features, lookup));
}

void Scorer::explain_chosen_crosses() {
  for (std::size_t i = 0; const FieldNumber cross : lookup_.crosses()) {
    const auto [a, b] = lookup_.parent_places(i);
    answer_.contributions.push_back(
        {cross_name(encoder_->singles()[a], encoder_->singles()[b]), 1,
         weights_.of_crosses().weight(lookup_.cross_hashes()[i], cross)});
    ++i;
  }
}

/// There may be thousands of rare fields, so those that the query lacks are one part.
void Scorer::explain_bias_and_absent() {
  const Listing listing(weights_, *settings_);
  answer_.bias = listing.bias();
  std::vector<std::string> names;
  double of_rare = 0;
  for (std::size_t n = FieldTable::first_own; n < weights_.fields->size(); ++n) {
    const std::optional<double> weight = listing.absent_weight(n);
    if (!weight || lookup_.has(n)) continue;
    if ((*weights_.fields)[n].expected == 0) {
      of_rare += *weight;
      continue;
    }
    if (names.empty()) names = weights_.fields->names(*fields_);
    answer_.contributions.push_back({{names[n], std::string(absent_value)}, 1, *weight});
  }
  if (of_rare != 0)
    answer_.contributions.push_back({{"(rare fields)", std::string(absent_value)}, 1, of_rare});
}

/// Names the strongest pairs of fields, and gives the rest of each term as one part.
void Scorer::explain_interactions() {
  constexpr std::size_t named_pairs = 10;
  const FieldParameters& known = weights_.interactions->fields;
  const std::span fields = pass_->fields();
  const auto single_of = [&](std::size_t place) -> const Single& {
    const auto first = std::ranges::find(features_.fields, known.fields[fields[place].number]);
    return encoder_->singles()[first - features_.fields.begin()];
  };
  struct Pair {
    double part;
    std::size_t a;
    std::size_t b;
  };
  std::vector<Pair> pairs;
  const Logits& shares = weights_.mix.share;
  for (std::size_t a = 0; a < fields.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      const float r = known.pair[fields[a].number][fields[b].number];
      const double part = shares[pairs_term] * r * (fields[a].v * fields[b].v).sum();
      if (std::isnormal(part)) pairs.push_back({part, a, b});
    }
  }
  std::ranges::stable_sort(pairs, std::greater{}, [](const Pair& p) { return std::abs(p.part); });
  double rest = shares[pairs_term] * pass_->pairs();
  for (const auto& [part, a, b] : pairs | std::views::take(named_pairs)) {
    FeatureName name = cross_name(single_of(a), single_of(b));
    name.field = fmt::format("(pair) {}", name.field);
    answer_.contributions.push_back({std::move(name), 1, part});
    rest -= part;
  }
  answer_.contributions.push_back({{"(other pairs)", ""}, 1, rest});
  answer_.contributions.push_back({{"(network)", ""}, 1, shares[network_term] * pass_->network()});
}

Verdict Scorer::name_contributions() {
  std::size_t bytes = 0;
  const auto add = [&](FeatureName name) {
    bytes += name.field.size() + name.value.size();
    answer_.contributions.push_back({std::move(name)});
  };
  for (const Single& one : encoder_->singles()) {
    if (bytes <= max_explained_bytes) add({one.field->name, std::string(one.value)});
  }
  encoder_->for_each_cross([&](const Single& a, const Single& b) {
    if (bytes <= max_explained_bytes) add(cross_name(a, b));
  });
  if (bytes <= max_explained_bytes) return {};
  return reject(Cause::limit, "the features' names come to more than the limit of {} bytes",
                max_explained_bytes);
}

Verdict Scorer::encode_batch(const BatchView& batch) {
  const bool crossed = settings_->crossed();
  const Glance shared = glance_at(batch.shared);
  const auto add_part = [&](std::span<const Term> terms, const Layout& layout, bool is_shared) {
    Verdict rejection = encode(terms, layout);
    if (!rejection) parts_.add(features_);
    is_shared_.push_back(is_shared);
    return rejection;
  };
  parts_.clear();
  is_shared_.clear();
  first_of_run_.clear();
  std::size_t shared_terms = 0;
  for (std::size_t i = 0; i < batch.size; ++i) {
    const std::span<const Term> item = batch.item_at(i);
    // Items mostly have the same fields. Then the shared part is worked out once, and so is what
    // the settings say of those fields.
    const Glance own = glance_at(item, first_of_run_);
    const bool new_fields = i == 0 || !own.same_fields;
    if (auto rejection =
            count_text(own.text_bytes + (new_fields || crossed ? shared.text_bytes : 0)))
      return rejection;
    if (new_fields) {
      ++layouts_;
      first_of_run_.assign(item.begin(), item.end());
      keep_shared_terms(batch.shared, item);
      shared_terms = terms_.size();
      if (auto rejection = crossed ? Verdict{} : add_part(terms_, {}, true)) return rejection;
    }
    if (crossed) {
      terms_.resize(shared_terms);
      terms_.insert(terms_.end(), item.begin(), item.end());
    }
    if (auto rejection = add_part(crossed ? std::span(terms_) : item, {layouts_}, false))
      return rejection;
  }
  return {};
}

Verdict Scorer::count_text(std::size_t bytes) {
  text_bytes_ += bytes;
  if (text_bytes_ <= max_batch_text_bytes) return {};
  return reject(Cause::limit,
                "the batch has more than the limit of {} bytes of text, with the shared features "
                "counted for each item that needs them anew",
                max_batch_text_bytes);
}

Verdict Scorer::encode(std::span<const Term> terms, const Layout& layout) {
  if (auto rejection = encoder_->resolve(terms, layout)) return rejection;
  if (!encoder_->repeats_fields()) {
    unknown_features_ = 0;
    if (answer_.head.warm) note_unknown_fields();
  }
  features_ = encoder_->hash();
  answer_.unknown_features += unknown_features_;
  work_ += std::max(features_.hashes.size(), terms.size());
  if (work_ <= BatchQuery::max_features) return {};
  return reject(Cause::limit, "the batch has more than the limit of {} features, crosses included",
                BatchQuery::max_features);
}

/// A query asks the model about a field once at most, so usually it holds no version here.
void Scorer::note_unknown_fields() {
  const auto is_trained = [this](const Field& field) {
    const auto version = model_.current();
    return version->fields->size() >= Namer::max_fields || version->fields->contains(field.name);
  };
  for (const Single& single : encoder_->singles()) {
    Field& field = *single.field;
    if (!field.trained && field.missed_by != number_) field.trained = is_trained(field);
    if (field.trained) continue;
    ++unknown_features_;
    if (std::exchange(field.missed_by, number_) == 0 &&
        answer_.unknown_fields.size() < Answer::max_unknown_fields) {
      answer_.unknown_fields.push_back(field.name);
    }
  }
}

/// Puts in `terms_` the shared terms whose field the item does not have.
void Scorer::keep_shared_terms(std::span<const Term> shared, std::span<const Term> item) {
  overriding_.clear();
  for (const Term& term : item) {
    if (overriding_.empty() || overriding_.back() != term.field) overriding_.push_back(term.field);
  }
  std::ranges::sort(overriding_, is_before_in_any_case);
  terms_.clear();
  terms_.reserve(shared.size());
  for (const Term& term : shared) {
    const auto is_its_field = [&](auto name) { return encoder_->is_same_field(name, term.field); };
    const auto alike = std::ranges::equal_range(overriding_, term.field, is_before_in_any_case);
    if (std::ranges::none_of(alike, is_its_field)) terms_.push_back(term);
  }
  work_ += shared.size() - terms_.size();
}

}  // namespace clickodds
