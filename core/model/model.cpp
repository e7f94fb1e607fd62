#include "core/model/model.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <utility>

#include "core/base/cloned.hpp"
#include "core/base/failure.hpp"
#include "core/base/logistic.hpp"
#include "core/base/random.hpp"
#include "core/model/gradient_rule.hpp"

namespace clickodds {
namespace {

/// Calls `visit(i, prior)` for each of the features.
void with_priors(const Features& features, const Priors& priors, auto visit) {
  for (std::size_t i = 0; i < features.hashes.size(); ++i)
    visit(i, priors[i < features.singles ? 0 : 1]);
}

/// Calls `visit(hash)` for each single, or each cross. It starts to load one half, 0 or 1, of the
/// upcoming slots on the way, so that memory and arithmetic work at once.
void with_prefetch(const Slot* slots, std::uint32_t shift, const Features& features, bool crosses,
                   int half, auto visit) {
  const std::size_t first = crosses ? features.singles : 0;
  const std::size_t count = crosses ? features.hashes.size() - first : features.singles;
  const std::uint32_t* hash = features.hashes.data() + first;
  const std::uint32_t* upcoming = features.upcoming != nullptr ? features.upcoming + first : hash;
  for (const std::uint32_t* const end = hash + count / 2 * 2; hash != end;
       hash += 2, upcoming += 2) {
    __builtin_prefetch(&slots[upcoming[half] >> shift], 1);
    visit(hash[0]);
    visit(hash[1]);
  }
  if (count % 2 == 0) return;
  __builtin_prefetch(&slots[*upcoming >> shift], 1);
  visit(*hash);
}

// The two loops that an event spends most of its time in.

/// Sets the score's priors and variance, and returns the sums of the weights. Strangers get no
/// share of the prior, so ids that find the table full take nothing from the other fields.
CLICKODDS_CLONED Lanes sum_slots(const Slot* slots, std::uint32_t shift, Owners owners,
                                 const Features& features, Score& score) {
  Slot sums{};
  for (const bool crosses : {false, true}) {
    if (crosses && features.hashes.size() == features.singles) break;
    LaneBits known{};
    LaneBits vacant{};
    with_prefetch(slots, shift, features, crosses, 0, [&](std::uint32_t hash) {
      const Slot& slot = slots[hash >> shift];
      const Slot& own = owners.seen_by(slot, hash);
      sums.w += own.w;
      sums.state += own.state;
      known -= own.state != 0;
      vacant -= slot.state == 0;
    });
    const std::size_t count = known[0] + vacant[0];
    const Prior prior = crosses ? Prior::of_cross(count) : Prior::of_single(count);
    sums.state += prior.variance * static_cast<float>(vacant[0]);
    score.priors[crosses ? 1 : 0] = prior;
  }
  score.variance = sums.state;
  return sums.w;
}

/// For an event whose values are all 1. Returns how many slots it was the first to use.
template <class Rule>
CLICKODDS_CLONED std::size_t update_slots(Slot* slots, std::uint32_t shift, Owners owners,
                                          const Features& features, const Priors& priors,
                                          const Rule& given, std::uint8_t chance) {
  const Rule rule = given;  // A copy that no store to a slot can alias.
  LaneBits fresh{};
  for (const bool crosses : {false, true}) {
    const Prior prior = priors[crosses ? 1 : 0];
    with_prefetch(slots, shift, features, crosses, 1, [&](std::uint32_t hash) {
      Slot& slot = slots[hash >> shift];
      fresh -= slot.state == 0;
      if (owners.is_stranger(slot, hash)) [[unlikely]] {
        Owners::contest(slot, hash, prior.variance);
      } else {
        owners.learn(slot, hash, chance, [&](Slot& own) { rule(own, 1.0F, prior); });
      }
    });
  }
  return fresh[0];
}

Slot fitted_slot(double weight, double variance) {
  const auto v = static_cast<float>(std::clamp(variance, 1e-7, 10.0));
  return {Lanes{} + static_cast<float>(weight), Lanes{} + v};
}

FeatureSettings validated(FeatureSettings settings) {
  settings.validate();
  return settings;
}

}  // namespace

Model::Model(FeatureSettings features, OptimizerSettings optimizer)
    : features_(validated(std::move(features))),
      optimizer_(optimizer),
      shift_(32 - features_.bits),
      slots_(std::size_t{1} << features_.bits) {
  optimizer_.validate();
  if (optimizer_.kind == Optimizer::automatic) {
    head.combiner.start_afresh();
    head.owners.on = true;
  }
  if (features_.interactions) {
    if (optimizer_.kind != Optimizer::automatic)
      throw UsageError("interactions need the optimizer auto, which learns their share");
    interactions = std::make_unique<Interactions>(features_.bits);
    interactions_rule = std::make_unique<InteractionsRule>();
    // Halfway between useless and right. Rare clicks would be slow to earn them a share from 0.
    head.combiner.share[pairs_term] = head.combiner.share[network_term] = 0.5;
  }
}

Weights Model::weights() const {
  return {.lanes = &slots_[0].w,
          .stride = sizeof(Slot) / sizeof(Lanes),
          .shift = shift_,
          .ranges = ranges_.span(),
          .interactions = interactions.get(),
          .mix = head.combiner.mix(head.bias.w),
          .restarts = static_cast<std::uint32_t>(head.restarts),
          .bounded = head.bounded,
          .owners = head.owners};
}

Weights Model::served_weights() const {
  Weights served = weights();
  if (optimizer_.kind != Optimizer::automatic) return served;
  served.variances = &slots_[0].state;
  served.bias_variance = Prior::of_bias().variance_of(head.bias);
  return served;
}

// 24 non-clicks for each click say all but 4% as much as all of them.
std::uint32_t Model::thinning() const {
  constexpr double negatives_per_click = 24;
  constexpr std::uint64_t enough_clicks = 500;
  constexpr double most = 16;
  if (head.clicks < enough_clicks) return 1;
  const auto negatives = static_cast<double>(head.updates - head.clicks);
  const double r = negatives / (negatives_per_click * static_cast<double>(head.clicks));
  return static_cast<std::uint32_t>(std::clamp(r, 1.0, most));
}

// The sum over features of v x^2, with x the share of the events that have the feature, in the lane
// that expects strong features.
double Model::shared_doubt(std::span<const Features> events) const {
  constexpr std::size_t lane = 2;
  if (optimizer_.kind != Optimizer::automatic) return 0;
  std::map<std::uint32_t, std::pair<double, double>> counts_and_variances;
  for (const Features& features : events) {
    const Priors priors = {Prior::of_single(features.singles),
                           Prior::of_cross(features.hashes.size() - features.singles)};
    with_priors(features, priors, [&](std::size_t i, const Prior& prior) {
      const std::uint32_t hash = features.hashes[i];
      auto& [count, variance] = counts_and_variances[hash];
      count += 1;
      variance = prior.variance_of(head.owners.seen_by(slots_[index_of(hash)], hash))[lane];
    });
  }
  const auto n = static_cast<double>(events.size());
  double doubt = 0;
  for (const auto& [count, variance] : counts_and_variances | std::views::values) {
    doubt += variance * count * (count - 1) / (n * n);  // A value that comes once is not shared.
  }
  return doubt;
}

Score Model::score(const Features& features) {
  const Weights now = weights();
  Score score;
  const Lanes sums = sum_slots(slots_.span().data(), shift_, head.owners, features, score);
  score.variance += Prior::of_bias().variance_of(head.bias);
  score.terms =
      now.terms(features, now.all_ones(features) ? widen(sums) : now.lane_sums(features), *pass_);
  score.z = now.mix.of(score.terms);
  score.p = sigmoid(score.z);
  return score;
}

bool Model::learn(const Features& features, const Score& given, const Target& target,
                  const AsServed* as_served) {
  Score score = given;
  if (!trained()) {
    // Start at q = 1/2, as a learner that knew nothing of the sampling would.
    head.bias.w = Lanes{} - static_cast<float>(target.offset);
    score = this->score(features);
    as_served = nullptr;
  }
  // An event that has waited since before there were interactions does not have its fields.
  if (interactions && !features.fields.empty()) learn_interactions(features, target);
  learn_lanes(features, score, target);
  note_changes(features);
  ++head.version;
  ++head.updates;
  head.bounded = true;
  head.clicks += target.label ? 1 : 0;
  if (optimizer_.kind != Optimizer::automatic) return false;

  head.combiner.count(target);
  if (as_served == nullptr) return false;
  const Target& judged = as_served->target;
  const Claim served = head.combiner.learn(as_served->terms, judged);
  const double clicks = head.combiner.clicks / target.unit;
  // The top 1% of so many clicks give the level of p up there to 15%.
  constexpr double enough_to_sharpen = 5000;
  if (clicks < enough_to_sharpen) head.combiner.blunt();
  const Claim now{score.z, rescale(score.p, 1 / judged.odds)};
  const ChangeDetector::Change change = head.detector.observe(now, served, judged);
  // With this much doubt, the bias follows a jump in the rate within a few hundred clicks.
  if (change == ChangeDetector::Change::level) head.bias.state += 0.01F;
  // A model that has seen fewer clicks than this is as quick to change as a new one.
  constexpr double mature = 1000;
  return change == ChangeDetector::Change::weights && clicks > mature;
}

void Model::learn_interactions(const Features& features, const Target& target) {
  const std::uint32_t r = thinning();
  if (!target.label && !is_one_in(r, head.updates)) return;
  const auto pace = static_cast<float>(head.combiner.unrest());
  interactions_rule->learn(*interactions, *pass_, features, target.thinned(r), pace);
}

/// The late copy hears of 1 event in r, whatever its label. So a rare value's weight there lacks
/// its last r events or so, which are a 24th of a click's worth.
void Model::note_changes(const Features& features) {
  if (past.changes.kept() && is_one_in(thinning(), head.updates))
    past.changes.note(features.hashes, shift_);
  for (Changes* changes : {&unpublished, &unfetched}) {
    if (changes->kept()) changes->note(features.hashes, shift_);
  }
}

void Model::learn_lanes(const Features& features, Score& score, const Target& target) {
  if (!features.values.empty() && ranges_.empty()) ranges_ = HugeArray<Range>(slots_.size());
  if (!ranges_.empty()) standardize(features, score);
  const float dither = nth_dither(head.updates);
  if (optimizer_.kind == Optimizer::automatic) {
    const Logits& z = score.terms;
    const BayesRule rule({z[0], z[1], z[2], z[3]}, score.variance, target, dither);
    update(features, score.priors, rule);
    rule(head.bias, 1, Prior::of_bias());
  } else {
    const double q = sigmoid(score.terms[0] + target.offset);
    const GradientRule rule(optimizer_, target.weight * (q - (target.label ? 1 : 0)), dither);
    update(features, score.priors, [&](Slot& slot, float x, const Prior&) { rule(slot, x); });
    rule.unpenalized()(head.bias, 1);
  }
}

void Model::update(const Features& features, const Priors& priors, const auto& rule) {
  const auto chance = static_cast<std::uint8_t>(scramble(head.updates));
  if (ranges_.empty()) {
    slots_used_ +=
        update_slots(slots_.span().data(), shift_, head.owners, features, priors, rule, chance);
    return;
  }
  with_priors(features, priors, [&](std::size_t i, const Prior& prior) {
    if (features.upcoming != nullptr) {
      __builtin_prefetch(&slots_[index_of(features.upcoming[i])], 1);
      __builtin_prefetch(&ranges_[index_of(features.upcoming[i])]);
    }
    const std::size_t index = index_of(features.hashes[i]);
    Slot& slot = slots_[index];
    if (head.owners.is_stranger(slot, features.hashes[i])) {
      if (!Owners::contest(slot, features.hashes[i], prior.variance)) return;
      if (amounts.erase(index) != 0) ranges_[index] = {};
      return;
    }
    slots_used_ += slot.used() ? 0 : 1;
    head.owners.learn(slot, features.hashes[i], chance, [&](Slot& own) {
      const auto [x, mean, scale] = standardized_[i];
      const Lanes before = own.w *= scale;
      rule(own, x, prior);
      // The line turns about the mean, which stays where it was.
      head.bias.w -= (own.w - before) * (mean / scale);
      own.w /= scale;
    });
  });
}

/// Moves each amount's range to hold its x, and then scores the lanes again within those ranges.
/// Amounts are centred under `auto`: otherwise a slope shares most of its evidence with every
/// common feature, which a diagonal covariance cannot see, and takes millions of events to learn.
void Model::standardize(const Features& features, Score& score) {
  LaneSums sums = widen(head.bias.w);
  score.variance = Prior::of_bias().variance_of(head.bias);
  standardized_.resize(features.hashes.size());
  with_priors(features, score.priors, [&](std::size_t i, const Prior& prior) {
    const std::size_t index = index_of(features.hashes[i]);
    Slot& slot = slots_[index];
    float x = features.x(i);
    Standardized& seen = standardized_[i] = {1, 0, 1};
    if (head.owners.is_stranger(slot, features.hashes[i])) return;
    if (Range& range = ranges_[index]; x != 1 || range.known()) {
      const bool learned = slot.w[0] != 0;
      if (!range.known() && learned) range.high = 1;
      const float reach = range.reach();
      AmountHistory& history = amounts[index];
      if (!history.take(x, range, head.updates)) {
        ++head.outliers;
        head.last_outlier = features.hashes[i];
      }
      if (learned && range.reach() > reach)
        slot = head.owners.like(slot, at_wider_scale(slot, range.reach() / reach, prior.variance));
      x = range.bound(x);
      const float mean = optimizer_.kind == Optimizer::automatic ? history.mean : 0;
      seen = {(x - mean) / range.reach(), mean, range.reach()};
    }
    add_scaled(sums, slot.w, x);
    score.variance += prior.variance_of(slot) * (seen.x * seen.x);
  });
  std::ranges::copy(sums, score.terms.begin());
}

/// A weight that suited small values may be absurd for one `factor` times as large.
Slot Model::at_wider_scale(const Slot& slot, float factor, Lanes prior_variance) const {
  if (optimizer_.kind != Optimizer::automatic) return {slot.w / factor, slot.state};
  // What is known of the weight stays, unless the prior at the new scale is the tighter of the two.
  const Lanes known = slot.state * factor * factor;
  const Lanes variance = known < prior_variance ? known : prior_variance;
  return {slot.w * (variance / known), variance};
}

void Model::shift_level(double change) {
  head.bias.w += static_cast<float>(change);
  ++head.version;
  if (optimizer_.kind != Optimizer::automatic) return;
  head.combiner.m += change;
  head.combiner.negatives *= std::exp(-change);
}

/// Three lanes forget their weights. The last takes over what was served, so that the combiner can
/// return to that if the change was only a passing one. It is the lane that expects change, and so
/// the one that gets over it soonest if not.
FreshStart Model::prepare_fresh_start(const Features& typical) const {
  constexpr std::size_t heir = lane_count - 1;
  constexpr std::size_t middling = 1;
  const Mix mix = weights().mix;
  const auto renewed = [&](const Slot& old, const Slot& blank) {
    Slot slot = blank;
    slot.w[heir] = static_cast<float>(mix.of_lanes(widen(old.w)));
    slot.state[heir] = old.state[middling];
    return slot;
  };
  // The weights no longer make up the mean logit, so the bias takes over that part.
  const Lanes level = Lanes{} + static_cast<float>(head.detector.mean_logit);
  FreshStart start{HugeArray<Slot>(slots_.size()),
                   renewed(head.bias, {level, head.bias.state + 1})};
  start.bias.w[heir] = static_cast<float>(mix.bias());
  const Slot unseen{Lanes{}, Prior::of_single(typical.hashes.size()).variance};
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].used()) start.slots[i] = head.owners.like(slots_[i], renewed(slots_[i], unseen));
  }
  return start;
}

void Model::start_afresh(FreshStart& start) {
  std::swap(slots_, start.slots);
  head.bias = start.bias;
  head.combiner.start_afresh();
  head.combiner.negatives = head.combiner.clicks = 0;
  ++head.restarts;
  ++head.version;
  past.changes = unpublished = unfetched = {};  // Every slot has changed.
}

void Model::set_weight(std::uint32_t hash, double weight, double variance) {
  head.owners.on = false;
  const Slot& old = slots_[index_of(hash)];
  if (old.used()) {
    const double trust = old.state[0] / (old.state[0] + variance);
    weight = old.w[0] + trust * (weight - old.w[0]);
    variance *= trust;
  }
  put_slot(index_of(hash), fitted_slot(weight, variance));
}

void Model::set_bias(double bias, double variance) {
  head.bias = fitted_slot(bias, variance);
  head.pretrained = true;
}

void Model::put_slot(std::size_t index, const Slot& slot) {
  slots_used_ += (slot.used() ? 1 : 0) - (slots_[index].used() ? 1 : 0);
  slots_[index] = slot;
}

void Model::put_range(std::size_t index, Range range) {
  if (ranges_.empty()) ranges_ = HugeArray<Range>(slots_.size());
  ranges_[index] = range;
}

}  // namespace clickodds
