#include "core/model/trainer.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/logistic.hpp"
#include "core/base/prefetch.hpp"
#include "core/base/random.hpp"
#include "core/model/gradient_rule.hpp"

namespace clickodds {

void Trainer::meet_names(const NameList& names) {
  if (!model_.features().flatten || training_only_.empty()) return;
  training_only_.merge(training_only_fields(model_.features(), names));
  model_.fields.mark_training_only(training_only_);
}

const Score& Trainer::score(const Features& features, Detail detail) {
  features_ = features;
  work_->lookup.find(model_.fields, features);
  plain_ = {features.hashes, work_->lookup.numbers().data(), model_.fields.priors(), model_.shift_,
            features.upcoming_or_own().hashes.data()};
  if (features.upcoming == nullptr) model_.weights().prefetch({features.hashes});
  const std::span cross_hashes = work_->lookup.cross_hashes();
  crosses_ = {cross_hashes, work_->lookup.crosses().data(), plain_.priors, plain_.shift + 1,
              cross_hashes.data()};
  for (const std::uint32_t hash : cross_hashes)
    prefetch_from_table(&model_.cross_slots()[hash >> crosses_.shift]);
  amounts_.clear();
  if (!features.values.empty()) set_amounts_apart(/*by_slot=*/false);
  plain_sums_ = loop_.read(model_.slots().data(), plain_);
  if (plain_sums_.met_amounts) [[unlikely]] {
    set_amounts_apart(/*by_slot=*/true);
    plain_sums_ = loop_.read(model_.slots().data(), plain_);
  }
  cross_sums_ =
      cross_hashes.empty() ? PlainSums{} : cross_loop_.read(model_.cross_slots().data(), crosses_);
  sum_lanes();

  const Lanes bias = model_.head.bias.belief(model_.prior_of_bias()).weight;
  score_.terms = {};
  for (std::size_t k = 0; k < lane_count; ++k) score_.terms[k] = sums_[k] + bias[k];
  score_.z = model_.head.combiner.mix(bias).of(score_.terms);
  lacks_interactions_ = model_.interactions != nullptr;
  if (lacks_interactions_) {
    score_.z += model_.head.interactions_effect.value[main_lane];
    if (detail == Detail::whole) add_interactions();
  }
  score_.p = sigmoid(score_.z);
  return score_;
}

void Trainer::add_interactions() {
  const Weights weights = model_.weights();
  score_.terms = weights.terms(features_, sums_, *work_);
  score_.z = weights.mix.of(score_.terms);
  lacks_interactions_ = false;
}

/// An x of 1 is an amount too if its slot has had others. That is seldom so, and looking `by_slot`
/// waits for memory.
void Trainer::set_amounts_apart(bool by_slot) {
  const Weights weights = model_.weights();
  const std::span fields = work_->lookup.numbers();
  const std::span hashes = features_.hashes;
  plain_hashes_.assign(hashes.begin(), hashes.end());
  plain_fields_.assign(fields.begin(), fields.end());
  amounts_.clear();
  std::size_t plain = hashes.size();
  const auto set_apart = [&](std::size_t i) {
    const float x = weights.scaled_x(features_, i);
    amounts_.push_back({hashes[i], fields[i], features_.x(i), x, 0});
    // The last plain one takes its place. The loops fetch only as many coming slots as they read.
    --plain;
    plain_hashes_[i] = plain_hashes_[plain];
    plain_fields_[i] = plain_fields_[plain];
    prefetch_from_table(&weights.slots[plain_.upcoming[plain] >> weights.shift]);
  };
  if (by_slot) {
    for (std::size_t i = hashes.size(); i-- > 0;) {
      if (features_.x(i) != 1 || weights.of(hashes[i]).owner.has_amounts != 0) set_apart(i);
    }
  } else {
    features_.for_each_amount_backwards(set_apart);
  }
  plain_.hashes = std::span(plain_hashes_).first(plain);
  plain_.fields = plain_fields_.data();
}

/// See Weights for the sum.
void Trainer::sum_lanes() {
  const FieldTable& fields = model_.fields;
  Lanes sums = plain_sums_.weight + cross_sums_.weight;
  variance_ = plain_sums_.variance + cross_sums_.variance;
  for (const FieldNumber field : work_->lookup.repeats()) sums -= fields.prior(field).mean;
  for (const FieldNumber field : work_->lookup.absent()) {
    const Belief belief = fields[field].absent.belief(fields.absent_prior(field));
    sums += belief.weight;
    variance_ += 1 / belief.precision;
  }
  sums_ = widen(sums);
  for (const auto& [hash, field, given_x, x, mean] : amounts_) {
    const Prior& prior = fields.prior(field);
    const Belief belief = model_.slots()[model_.index_of(hash)].seen_by(hash).belief(prior);
    add_scaled(sums_, prior.mean, 1);
    add_scaled(sums_, belief.weight - prior.mean, x);
    variance_ += (x - mean) * (x - mean) / belief.precision;
  }
}

bool Trainer::learn(const Target& target, const AsServed* as_served) {
  if (!model_.trained()) {
    // Start at q = 1/2, as a learner that knew nothing of the sampling would.
    model_.head.bias.shift(Lanes{} - static_cast<float>(target.offset), model_.prior_of_bias());
    as_served = nullptr;
  }
  const bool meets_fields = work_->lookup.uses_shared() && model_.fields.has_room();
  if (meets_fields) model_.fields.meet(features_, training_only_);
  if (meets_fields || !model_.trained()) score(Features(features_));
  thinning_ = model_.thinning();
  if (model_.interactions) learn_interactions(target);
  const bool searches = model_.cross_search && as_served != nullptr;
  if (searches) search_crosses(*as_served);
  learn_lanes(target, true);
  if (searches) model_.cross_search->review(model_);
  return model_.is_bayesian() && as_served != nullptr && learn_shares(*as_served);
}

void Trainer::learn_repeat(const Target& target) {
  thinning_ = model_.thinning();
  learn_lanes(target, false);
}

bool Trainer::has_rare_value() const {
  constexpr std::uint64_t many_clicks = 500;
  constexpr float few_clicks = 3;
  const auto is_rare = [weights = model_.weights()](std::uint32_t hash) {
    return weights.of(hash).information[weak_lane] < few_clicks;
  };
  return model_.is_bayesian() && model_.head.clicks >= many_clicks &&
         std::ranges::any_of(features_.hashes, is_rare);
}

/// The fields make do with half as many non-clicks as the shares do, but take more of those that
/// looked like clicks. One of those can weigh as much in a mean effect as hundreds of others.
std::uint32_t Trainer::thinning_for_fields(const Target& target) const {
  const std::uint32_t of_all = model_.thinning_of_all();
  if (target.label) return of_all;
  const double odds = target.odds * score_.p / (1 - score_.p);
  return of_all * static_cast<std::uint32_t>(std::clamp(0.5 / odds, 1.0, 2.0 * thinning_ - 1));
}

void Trainer::learn_lanes(const Target& target, bool is_new) {
  ModelHead& head = model_.head;
  if (!amounts_.empty()) {
    for (Amount& amount : amounts_) amount_rule_.take(amount);
    sum_lanes();
  }
  const std::uint32_t r = thinning_for_fields(target);
  const std::uint32_t stands_for =
      is_new && work_->lookup.knows_fields() && is_one_in(r, head.updates) ? r : 0;
  if (model_.is_bayesian()) {
    learn_by_bayes(target, is_new, stands_for);
    head.combiner.count(target);
  } else {
    if (stands_for != 0) learn_fields(target, stands_for, nullptr);
    learn_by_gradient(target);
  }
  if (stands_for != 0 && model_.fields.review_if_due())
    model_.fields.expect_common(model_.is_bayesian(), head.bias.belief(bias_prior).precision);
  note_changes();
  ++head.version;
  ++head.updates;
  head.bounded = true;
  head.clicks += target.label ? 1 : 0;
}

void Trainer::learn_by_bayes(const Target& target, bool is_new, std::uint32_t stands_for) {
  ModelHead& head = model_.head;
  FieldTable& fields = model_.fields;
  const std::span absent = work_->lookup.absent();
  const Belief bias = head.bias.belief(bias_prior);
  LaneSums z = sums_;
  add_scaled(z, bias.weight, 1);
  Step of_bias = Step::of(z, variance_ + 1 / bias.precision, target, nth_dither(head.updates));
  if (!is_new) {  // A repeat leaves the traces as they are.
    of_bias.gain = without_spare(of_bias.gain);
    of_bias.shrink = without_spare(of_bias.shrink);
  }
  // Crosses count a quarter each, or they would leave the single features too little room to drift.
  const std::size_t crosses = features_.hashes.size() - features_.singles + crosses_.hashes.size();
  const Step step =
      of_bias.for_values(features_.singles + absent.size() + crosses / 4, head.common_trace);

  if (stands_for != 0) learn_fields(target, stands_for, &step);
  learn_plain(step, target.label);
  for (const FieldNumber field : absent) {
    // A list or an amount has no usual weight, so its absence is learned like an amount.
    FieldEntry& entry = fields.entry(field);
    amount_rule_.learn_about_mean(entry.absent, 0, fields.absent_prior(field), step, 1,
                                  entry.has_plain_values() ? 0 : 1 - entry.presence);
  }
  for (const Amount& amount : amounts_) amount_rule_.learn(amount, step);
  learn_slot(head.bias, 0, bias_prior, of_bias);
}

/// Where clicks are rare, one non-click brings next to no information. So each moves the weights,
/// but only 1 in r brings the information of r, and decides who owns a slot. A value that has
/// none yet has missed the others' gain, so it gets that too.
void Trainer::learn_plain(const Step& step, bool label) {
  constexpr float most_at_once = 0.125F;
  const float fitting =
      std::min(static_cast<float>(thinning_), most_at_once / step.shrink[main_lane]);
  const std::uint32_t r = label ? 1 : static_cast<std::uint32_t>(std::max(fitting, 1.0F));
  Slot* const slots = model_.slots_.span().data();
  if (!is_one_in(r, model_.head.updates)) {
    loop_.add_gain(slots, plain_, step);
    if (!crosses_.hashes.empty()) cross_loop_.add_gain(model_.cross_slots().data(), crosses_, step);
    return;
  }
  const auto times = static_cast<float>(r);
  const Step whole{step.gain, step.shrink * times, step.floor, step.dither, times};
  model_.slots_used_ += loop_.learn(slots, plain_, whole);
  if (!crosses_.hashes.empty()) learn_crosses(whole);
}

void Trainer::learn_crosses(const Step& step) {
  const std::span slots = model_.cross_slots();
  cross_loop_.learn(slots.data(), crosses_, step);
  for (std::size_t i = 0; const std::uint32_t hash : crosses_.hashes) {
    const auto [a, b] = work_->lookup.parent_places(i++);
    const Owner& owner = slots[hash >> crosses_.shift].owner;
    if (owner.claim == Owner::growth && owner.admits(hash))  // It has just taken the slot.
      model_.cross_parents[hash >> crosses_.shift] = {features_.hashes[a], features_.hashes[b]};
  }
}

void Trainer::search_crosses(const AsServed& as_served) {
  Target target = as_served.target;
  if (as_served.r == 1) {  // It is not from a sample yet.
    if (!target.label && !is_one_in(thinning_, model_.head.updates)) return;
    target = target.thinned(thinning_);
  }
  const Weights weights = model_.weights();
  const auto linear = [&](const Logits& z) {
    return weights.mix.intercept + weights.mix.of_lanes({z[0], z[1], z[2]});
  };
  model_.cross_search->observe(weights, features_, work_->lookup,
                               {linear(score_.terms), linear(as_served.terms)}, target);
}

void Trainer::learn_by_gradient(const Target& target) {
  ModelHead& head = model_.head;
  const double q = sigmoid(sums_[main_lane] + head.bias.evidence[main_lane] + target.offset);
  const GradientRule rule(model_.optimizer(), target.weight * (q - (target.label ? 1 : 0)),
                          nth_dither(head.updates));
  const auto learn_one = [&](std::uint32_t hash, float x) {
    Slot& slot = model_.slots_[model_.index_of(hash)];
    model_.slots_used_ += slot.used() ? 0 : 1;
    rule(slot, x);
  };
  for (std::size_t i = 0; i < plain_.hashes.size(); ++i) {
    prefetch_from_table(&model_.slots_[model_.index_of(plain_.upcoming[i])]);
    learn_one(plain_.hashes[i], 1);
  }
  for (const Amount& amount : amounts_) learn_one(amount.hash, amount.x);
  rule.unpenalized()(head.bias, 1);
}

/// The fields must see the slots as they were before this event.
void Trainer::learn_fields(const Target& target, std::uint32_t stands_for, const Step* step) {
  FieldTable& fields = model_.fields;
  const Weights weights = model_.weights();
  for (std::size_t i = 0; i < plain_.hashes.size(); ++i)
    field_rule_.add(fields, plain_.fields[i], weights.of(plain_.hashes[i]), 1, 1);
  for (std::size_t i = 0; const std::uint32_t hash : crosses_.hashes)
    field_rule_.add(fields, crosses_.fields[i++], weights.of_crosses().of(hash), 1, 1);
  for (const auto& [hash, field, given_x, x, mean] : amounts_)
    field_rule_.add(fields, field, weights.of(hash), x, x - mean);
  for (const FieldNumber field : work_->lookup.absent()) field_rule_.add_absent(fields, field);

  const auto times = static_cast<float>(stands_for);
  const float weight =
      fields.count_sample(target.weight * times * (target.label ? 1 : target.odds));
  const auto odds_of = [](Lanes z) { return exp_lanes(clamp_lanes(z, -20, 20)); };
  const Step repeated = step != nullptr ? Step{step->gain * times, step->shrink * times} : Step{};
  amount_rule_.note_slopes();
  field_rule_.learn(fields, {odds_of(narrow(sums_) + weights.mix.lane_bias),
                             weights.mix.lane_shares(), weight, step ? &repeated : nullptr});
  amount_rule_.keep_levels();
  if (!model_.interactions) return;
  if (lacks_interactions_) add_interactions();
  const Logits& share = weights.mix.share;
  const double part = share[pairs_term] * score_.terms[pairs_term] +
                      share[network_term] * score_.terms[network_term];
  MeanEffect& effect = model_.head.interactions_effect;
  const Lanes odds = odds_of(Lanes{} + static_cast<float>(score_.z));
  const Lanes other_odds = effect.odds_without(odds, Lanes{} + static_cast<float>(part));
  effect.observe(MeanEffect::gap_between(odds, other_odds), weight);
}

void Trainer::learn_interactions(const Target& target) {
  if (!target.label && !is_one_in(thinning_, model_.head.updates)) return;
  if (lacks_interactions_) add_interactions();
  // An error that all of the last events share is gone by the time of the next bids. Vectors that
  // learned it would carry it on.
  Target without_level = target.thinned(thinning_);
  without_level.offset += model_.cross_search->level.now;
  model_.interactions_rule->learn(*model_.interactions, work_->pass, features_, without_level);
}

bool Trainer::learn_shares(const AsServed& as_served) {
  ModelHead& head = model_.head;
  const Target& target = as_served.target;
  const Prediction served = head.combiner.learn(as_served.terms, target);
  const Prediction now{score_.z, rescale(score_.p, 1 / target.odds)};
  // A model that has seen fewer clicks than this is as quick to change as a new one.
  constexpr double many_clicks = 1000;
  return head.detector.observe(now, served, target) &&
         head.combiner.clicks / target.unit > many_clicks;
}

/// A late copy hears of 1 event in r, whatever its label. So a rare value's weight there lacks
/// its last r events or so, which are a small part of a click's worth.
void Trainer::note_changes() {
  const auto note_in = [this](Changes& changes) {
    if (!changes.kept()) return;
    changes.note(features_.hashes, model_.shift_);
    if (!amount_rule_.hashes().empty()) changes.note(amount_rule_.hashes(), model_.shift_);
    if (!crosses_.hashes.empty())
      changes.note(crosses_.hashes, crosses_.shift, model_.table_size());
  };
  if (is_one_in(thinning_, model_.head.updates)) {
    note_in(model_.past.changes);
    note_in(model_.at_arrival.changes);
  }
  note_in(model_.unpublished);
}

}  // namespace clickodds
