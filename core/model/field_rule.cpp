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

CLICKODDS_CLONED void FieldRule::learn(FieldTable& table, Lesson lesson) {
  // Each step is a long chain of arithmetic. In short loops the processor works on several fields
  // at once.
  const auto for_each_field = [entries = &table.entry(0), priors = &table.prior(0),
                               parts = parts_.data(), met = std::span(met_)](auto step) {
    for (const FieldNumber n : met) step(entries[n], priors[n], parts[n]);
  };
  // A field that goes takes its crosses with it, so its mean effect is measured with them.
  for_each_field([](FieldEntry&, Prior&, Part& part) { part.of_crosses = Lanes{}; });
  for_each_field([&](const FieldEntry& entry, Prior&, const Part& part) {
    if (entry.is_cross == 0 || entry.expected == 0) return;
    for (const FieldNumber parent : entry.parents)
      parts_[parent].of_crosses += part.logit - entry.effect.value;
  });
  for_each_field([&](const FieldEntry& entry, Prior&, Part& part) {
    part.other_odds = entry.effect.odds_without(lesson.odds, part.logit + part.of_crosses);
  });
  for_each_field([&](FieldEntry&, Prior&, Part& part) {
    part.gap = MeanEffect::gap_between(lesson.odds, part.other_odds);
  });
  for_each_field([&](FieldEntry& entry, Prior&, const Part& part) {
    entry.effect.observe(part.gap, lesson.weight);
  });
  for_each_field(
      [&](FieldEntry& entry, Prior&, const Part& part) { describe(entry, part, lesson); });
  if (lesson.step != nullptr) {
    for_each_field([step = *lesson.step](FieldEntry& entry, Prior&, Part& part) {
      part.change = filter(entry, part, step);
    });
    for_each_field(move_prior);
  }
  for_each_field([](FieldEntry&, Prior&, Part& part) { part.values = 0; });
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

Lanes FieldRule::filter(FieldEntry& entry, const Part& part, const Step& step) {
  const float usually_unknown = (1 - entry.rarity()) * (1 - entry.mean_known[main_lane]);
  const float novelty = part.has_mean(entry) ? part.unknown[main_lane] - usually_unknown : 0;
  return entry.learn_priors(
      Lanes{part.spread_input[main_lane], part.spread_input[quick_lane], novelty}, step);
}

void FieldRule::move_prior(FieldEntry& entry, Prior& prior, const Part& part) {
  const Lanes change = part.change;
  // The factor is e^-change, to the second order.
  const Lanes precision = prior.precision * (1 - change * (1 - 0.5F * change));
  prior.precision = LaneBits{~0, ~0} ? clamp_lanes(precision, 0.08F, 8000) : prior.precision;
  if (!part.has_mean(entry)) return;
  entry.newness += change[2];
  // What is not yet known counts half as 0, which keeps a young field's mean near that.
  const Lanes usual = entry.mean_evidence / (0.5F + 0.5F * entry.mean_known);
  const float mean = usual[main_lane] + entry.newness;
  const Lanes of_common = {mean, 0, usual[weak_lane]};
  prior.mean = of_common + entry.rarity() * (Lanes{mean, mean, mean} - of_common);
}

}  // namespace clickodds
