#include "core/model/model.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/cloned.hpp"
#include "core/base/logistic.hpp"
#include "core/model/bayes_rule.hpp"
#include "core/model/gradient_rule.hpp"
#include "core/model/lane_sums.hpp"

namespace clickodds {
namespace {

/// Calls `visit(count, prior)` for the singles, and then for the crosses if there are any.
void for_each_kind(const Features& features, auto visit) {
  visit(features.singles, Prior::of_single(features.singles));
  const std::size_t crosses = features.hashes.size() - features.singles;
  if (crosses != 0) visit(crosses, Prior::of_cross(crosses));
}

/// Calls `visit(i, prior)` for each of the features.
void with_priors(const Features& features, auto visit) {
  std::size_t i = 0;
  for_each_kind(features, [&](std::size_t count, const Prior& prior) {
    for (const std::size_t end = i + count; i < end; ++i) visit(i, prior);
  });
}

/// Calls `visit(index, prior)` for each feature's slot. It starts to load one half, 0 or 1, of the
/// upcoming slots on the way, so that memory and arithmetic work at once.
void with_prefetch(const Slot* slots, std::uint32_t shift, const Features& features, int half,
                   auto visit) {
  const std::uint32_t* hash = features.hashes.data();
  const std::uint32_t* upcoming = (features.upcoming != nullptr ? features.upcoming : hash);
  for_each_kind(features, [&](std::size_t count, const Prior& prior) {
    for (const std::uint32_t* const end = hash + count / 2 * 2; hash != end;
         hash += 2, upcoming += 2) {
      __builtin_prefetch(&slots[upcoming[half] >> shift], 1);
      visit(hash[0] >> shift, prior);
      visit(hash[1] >> shift, prior);
    }
    if (count % 2 == 0) return;
    __builtin_prefetch(&slots[*upcoming++ >> shift], 1);
    visit(*hash++ >> shift, prior);
  });
}

// The two loops that an event spends most of its time in, when all of its values are 1.

/// The sums of the weights and of their variances.
CLICKODDS_CLONED Slot sum_slots(const Slot* slots, std::uint32_t shift, const Features& features) {
  Slot sums{};
  with_prefetch(slots, shift, features, 0, [&](std::size_t index, const Prior& prior) {
    const Slot& slot = slots[index];
    sums.w += slot.w;
    sums.state += prior.variance_of(slot);
  });
  return sums;
}

/// Returns how many slots it was the first to use.
template <class Rule>
CLICKODDS_CLONED std::size_t update_slots(Slot* slots, std::uint32_t shift,
                                          const Features& features, const Rule& given) {
  const Rule rule = given;  // A copy that no store to a slot can alias.
  LaneBits fresh{};
  with_prefetch(slots, shift, features, 1, [&](std::size_t index, const Prior& prior) {
    Slot& slot = slots[index];
    fresh -= slot.state == 0;
    rule(slot, 1.0F, prior);
  });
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
  if (optimizer_.kind == Optimizer::automatic) head.blend = Blend::undecided();
}

double Model::bias() const {
  return head.calibrator.trim + head.blend.intercept + head.blend.mix(widen(head.bias.w));
}

double Model::weight(std::uint32_t hash) const {
  return head.blend.mix(widen(slots_[index_of(hash)].w));
}

double Model::sum(const Features& features) const {
  const auto weights_of = [&](std::uint32_t hash) { return slots_[index_of(hash)].w; };
  return head.blend.mix(sum_lanes(features, weights_of));
}

void Model::prefetch(const Features& features) const {
  for (const std::uint32_t hash : features.hashes) __builtin_prefetch(&slots_[index_of(hash)]);
}

Score Model::score(const Features& features) const {
  if (!features.values.empty()) {
    const double z = logit(features);
    return {.z = z, .p = sigmoid(z)};  // fit_scales makes the sums.
  }
  const Slot sums = sum_slots(slots_.span().data(), shift_, features);
  return finish(widen(sums.w), sums.state + Prior::of_bias().variance_of(head.bias));
}

Score Model::finish(const LaneSums& lanes, Lanes variance) const {
  Score score{.lanes = lanes, .variance = variance};
  add_scaled(score.lanes, head.bias.w, 1);
  score.z = head.calibrator.trim + head.blend.intercept + head.blend.mix(score.lanes);
  score.p = sigmoid(score.z);
  return score;
}

void Model::learn(const Features& features, const Score& given, const Target& target) {
  Score score = given;
  if (!head.bias.used()) {
    // Start at q = 1/2, as a learner that knew nothing of the sampling would.
    head.bias.w = Lanes{} - static_cast<float>(target.offset);
    score = this->score(features);
  }
  if (scales_.empty() && !features.values.empty()) scales_ = HugeArray<float>(slots_.size());
  if (!scales_.empty()) score = fit_scales(features);

  // Each rule sees a feature at x / scale, which is at most 1, whatever the field's unit.
  const auto apply = [&](const auto& rule) {
    if (scales_.empty()) {
      slots_used_ += update_slots(slots_.span().data(), shift_, features, rule);
      return;
    }
    with_priors(features, [&](std::size_t i, const Prior& prior) {
      if (features.upcoming != nullptr) {
        __builtin_prefetch(&slots_[index_of(features.upcoming[i])], 1);
        __builtin_prefetch(&scales_[index_of(features.upcoming[i])]);
      }
      Slot& slot = slots_[index_of(features.hashes[i])];
      const float scale = scales_[index_of(features.hashes[i])];
      slots_used_ += slot.used() ? 0 : 1;
      slot.w *= scale;
      rule(slot, features.x(i) / scale, prior);
      slot.w /= scale;
    });
  };

  const float dither = nth_dither(head.updates);
  const double z = score.z - head.calibrator.trim;
  const double q = sigmoid(z + target.offset);
  if (optimizer_.kind == Optimizer::automatic) {
    const BayesRule rule(score.lanes, score.variance, target, dither);
    apply(rule);
    rule(head.bias, 1, Prior::of_bias());
    head.blend.learn(score.lanes, q, target);
    head.calibrator.learn(score.p, target);
    // Left to the slow terms above, a jump in the rate would be corrected twice, and overshot.
    if (head.jump.observe(q, target)) head.bias.state += JumpDetector::added_variance;
    if (head.shift.observe(z, q, target)) start_afresh(features);
  } else {
    const GradientRule rule(optimizer_, target.weight * (q - (target.label ? 1 : 0)), dither);
    apply([&](Slot& slot, float x, const Prior&) { rule(slot, x); });
    rule.unpenalized()(head.bias, 1);
  }
  ++head.version;
  ++head.updates;
  head.clicks += target.label ? 1 : 0;
}

/// Raises each slot's scale to the power of two that holds its x, then scores at those scales.
Score Model::fit_scales(const Features& features) {
  LaneSums sums{};
  Lanes variance = Prior::of_bias().variance_of(head.bias);
  with_priors(features, [&](std::size_t i, const Prior& prior) {
    const std::size_t index = index_of(features.hashes[i]);
    Slot& slot = slots_[index];
    float& scale = scales_[index];
    if (scale == 0 && slot.used()) scale = 1;
    const float x = features.x(i);
    if (std::abs(x) > scale) {
      constexpr float smallest = 1e-20F;
      const float wider = std::exp2(std::ceil(std::log2(std::max(std::abs(x), smallest))));
      if (slot.used()) widen_scale(slot, wider / scale, prior.variance);
      scale = wider;
    }
    add_scaled(sums, slot.w, x);
    variance += prior.variance_of(slot) * (x / scale) * (x / scale);
  });
  return finish(sums, variance);
}

/// A weight that suited small values may be absurd for one `factor` times as large.
void Model::widen_scale(Slot& slot, float factor, Lanes prior_variance) const {
  if (optimizer_.kind != Optimizer::automatic) {
    slot.w /= factor;
    return;
  }
  // What is known of the weight stays, unless the prior at the new scale is the tighter of the two.
  const Lanes known = slot.state * factor * factor;
  const Lanes variance = known < prior_variance ? known : prior_variance;
  slot.w *= variance / known;
  slot.state = variance;
}

/// After a shift in the traffic, three lanes start afresh. The last takes over what the leading one
/// knew, so that the blend can return to that if the shift was only a passing one. It is the lane
/// that expects change, and so the one that gets over it soonest if not.
void Model::start_afresh(const Features& typical) {
  const auto leader = std::ranges::max_element(head.blend.share) - head.blend.share.begin();
  const auto restart = [leader](Slot& slot, Lanes w, Lanes variance) {
    w[lane_count - 1] = slot.w[leader];
    variance[lane_count - 1] = slot.state[leader];
    slot = {w, variance};
  };
  const Lanes prior = Prior::of_single(typical.hashes.size()).variance;
  for (Slot& slot : slots_.span()) {
    if (slot.used()) restart(slot, Lanes{}, prior);
  }
  // The weights no longer make up the mean logit, so the bias takes over that part.
  restart(head.bias, Lanes{} + static_cast<float>(head.shift.mean_logit), head.bias.state + 1);
  head.blend = Blend::undecided();
  head.calibrator = {};
  ++head.shifts;
}

void Model::set_weight(std::uint32_t hash, double weight, double variance) {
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

void Model::put_scale(std::size_t index, float scale) {
  if (scales_.empty()) scales_ = HugeArray<float>(slots_.size());
  scales_[index] = scale;
}

}  // namespace clickodds
