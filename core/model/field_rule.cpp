#include "core/model/field_rule.hpp"

#include <algorithm>

#include "core/base/cloned.hpp"

namespace clickodds {

void FieldRule::add_absent(const FieldTable& table, FieldNumber n) {
  const Prior prior = table.absent_prior(n);
  const Belief belief = table[n].absent.belief(prior);
  Part& part = part_of(table, n);
  part.logit = belief.weight;
  part.spread_input = (belief.weight - prior.mean) * prior.precision / belief.precision;
  part.is_plain = false;
}

CLICKODDS_CLONED void FieldRule::learn(FieldTable& table, const Lesson& lesson) {
  // A field that goes takes its crosses with it, so its mean effect is measured with them.
  for (const FieldNumber n : met_) parts_[n].of_crosses = Lanes{};
  for (const FieldNumber n : met_) {
    if (table[n].is_cross == 0 || table[n].expected == 0) continue;
    for (const FieldNumber parent : table[n].parents)
      parts_[parent].of_crosses += parts_[n].logit - table[n].effect.value;
  }
  // Short loops, so that the processor can work on several fields at once.
  for (const FieldNumber n : met_)
    table.entry(n).effect.observe(lesson.odds, parts_[n].logit + parts_[n].of_crosses,
                                  lesson.weight);
  for (const FieldNumber n : met_) describe(table.entry(n), parts_[n], lesson);
  for (const FieldNumber n : met_) {
    if (lesson.step != nullptr)
      learn_prior(table.entry(n), table.prior(n), parts_[n], *lesson.step);
    parts_[n].values = 0;
  }
  met_.clear();
}

void FieldRule::describe(FieldEntry& entry, const Part& part, const Lesson& lesson) {
  constexpr float remembered = 2000;
  entry.events = std::min(entry.events + lesson.weight, remembered);
  const float rate = lesson.weight / entry.events;

  const Lanes mixed = part.logit * lesson.shares;
  const float off = mixed[0] + mixed[1] + mixed[2] - entry.mean_part;
  entry.mean_part = without_dust(entry.mean_part + rate * off);
  entry.part_variance =
      without_dust(entry.part_variance + rate * ((1 - rate) * off * off - entry.part_variance));
  if (part.values == 0) return;

  entry.since_review += lesson.weight;
  const auto follow = [rate](float& share, bool is) {
    share = without_dust(share + rate * (static_cast<float>(is) - share));
  };
  follow(entry.plain_share, part.is_plain);
  follow(entry.unknown_share, part.is_unknown);
  if (!part.is_plain) return;
  entry.mean_evidence += rate * (part.evidence - entry.mean_evidence);
  entry.mean_known += rate * (1 - part.unknown + dust - entry.mean_known);
}

// Three Kalman filters of one number each, side by side in the order of `FieldEntry::doubt`.
void FieldRule::learn_prior(FieldEntry& entry, Prior& prior, const Part& part, const Step& step) {
  const bool has_mean = part.is_plain && entry.expected != 0 && entry.has_plain_values();
  const float novelty = part.unknown[main_lane] - (1 - entry.mean_known[main_lane]);
  const Lanes x = {part.spread_input[main_lane], part.spread_input[quick_lane],
                   has_mean ? novelty : 0};
  const Lanes gain = __builtin_shufflevector(step.gain, step.gain, 0, 1, 0, 0);
  const Lanes shrink = __builtin_shufflevector(step.shrink, step.shrink, 0, 1, 0, 0) * x * x;
  // Many events have a new value of a chosen cross, so a restless `newness` would shake every p.
  const Lanes floor = {0.002F, 0.002F, entry.chosen != 0 ? 0.0001F : 0.001F};
  const Lanes damping = 1 / (1 + entry.doubt * shrink);
  const Lanes change = clamp_lanes(entry.doubt * x * gain * damping, -0.3F, 0.3F);
  entry.doubt -= (entry.doubt * entry.doubt - floor * floor) * shrink * damping;

  // The factor is e^-change, to the second order.
  const Lanes precision = prior.precision * (1 - change * (1 - 0.5F * change));
  prior.precision = LaneBits{~0, ~0} ? clamp_lanes(precision, 0.08F, 8000) : prior.precision;
  if (!has_mean) return;
  entry.newness += change[2];
  // What is not yet known counts half as 0, which keeps a young field's mean near that.
  const Lanes usual = entry.mean_evidence / (0.5F + 0.5F * entry.mean_known);
  prior.mean = Lanes{usual[main_lane] + entry.newness, 0, usual[weak_lane]};
}

}  // namespace clickodds
