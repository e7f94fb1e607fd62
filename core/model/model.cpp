#include "core/model/model.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/base/failure.hpp"

namespace clickodds {
namespace {

/// The lanes that forget when the model starts afresh.
constexpr std::array steady_lanes = {main_lane, weak_lane};

void forget(Slot& slot) {
  for (const std::size_t k : steady_lanes) slot.evidence[k] = slot.information[k] = 0;
  slot.trace = 0;
}

Lanes precision_of(double variance) {
  return Lanes{} + static_cast<float>(1 / std::max(variance, 1e-7));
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
      slots_(features_.slot_count()) {
  optimizer_.validate();
  if (is_bayesian()) {
    head.combiner.start_afresh();
  } else {
    fields.set_shared_priors({});
  }
  if (features_.interactions) {
    if (!is_bayesian())
      throw UsageError("interactions need the optimizer auto, which learns their share");
    interactions = std::make_unique<Interactions>(features_.bits);
    interactions_rule = std::make_unique<InteractionsRule>();
    // Between useless and right. Rare clicks would be slow to earn them a share from 0.
    head.combiner.share[pairs_term] = 0.5;
    head.combiner.share[network_term] = 0.2;
  }
  if (features_.chooses_crosses()) {
    if (!is_bayesian())
      throw UsageError("--cross auto needs the optimizer auto, which learns how much a pair says");
    cross_search = std::make_unique<CrossSearch>(features_.bits);
    cross_parents = HugeArray<std::array<std::uint32_t, 2>>(cross_slots().size());
  }
}

Weights Model::weights() const {
  const Belief bias = head.bias.belief(prior_of_bias());
  return {.slots = slots_.span(),
          .shift = shift_,
          .ranges = ranges_.span(),
          .fields = &fields,
          .interactions = interactions.get(),
          .mix = head.combiner.mix(bias.weight),
          .restarts = static_cast<std::uint32_t>(head.restarts),
          .bounded = head.bounded,
          .bias_variance = is_bayesian() ? std::optional(1 / bias.precision) : std::nullopt};
}

// 8 non-clicks for each click say all but 12% as much as all of them. A young model is given more,
// since it has so little else to go by.
std::uint32_t Model::thinning() const {
  constexpr std::uint64_t negatives_per_click = 8;
  constexpr std::uint64_t young_clicks = 1500;
  constexpr double most = 32;
  const double r = static_cast<double>(head.updates - head.clicks) /
                   static_cast<double>(negatives_per_click * std::max(head.clicks, young_clicks));
  return static_cast<std::uint32_t>(std::clamp(r, 1.0, most));
}

std::uint32_t Model::thinning_of_all() const {
  constexpr std::uint64_t enough_clicks = 20'000;
  constexpr double events_per_click = 32;
  if (head.clicks < 2 * enough_clicks) return 1;
  const Combiner& sums = head.combiner;
  const double rate = sums.clicks / (sums.clicks + sums.negatives + 1);
  return static_cast<std::uint32_t>(std::clamp<std::uint64_t>(
      std::min(static_cast<std::uint64_t>(events_per_click * rate), head.clicks / enough_clicks), 1,
      8));
}

// The sum over features of v x^2, with x the share of the events that have the feature. A new value
// may be unlike all earlier ones of its field, so its prior is taken as that of a strong field.
double Model::shared_doubt(std::span<const Features> events) const {
  constexpr double strong_logit_variance = 12;
  if (!is_bayesian()) return 0;
  std::map<std::uint32_t, std::pair<double, double>> counts_and_priors;
  for (const Features& features : events) {
    for (std::size_t i = 0; i < features.hashes.size(); ++i) {
      const std::size_t sharers = i < features.singles
                                      ? features.singles
                                      : 20 * (features.hashes.size() - features.singles);
      auto& [count, prior_precision] = counts_and_priors[features.hashes[i]];
      count += 1;
      prior_precision = static_cast<double>(sharers) / strong_logit_variance;
    }
  }
  const Weights now = weights();
  const auto n = static_cast<double>(events.size());
  double doubt = 0;
  for (const auto& [hash, count_and_prior] : counts_and_priors) {
    const auto [count, prior_precision] = count_and_prior;
    const Slot& slot = now.of(hash);
    // Information counts the clicks that were expected. Those that never came teach nothing sure.
    const double missing = std::max(-slot.trace - count / n * head.common_trace, 0.0);
    const double precision = std::max(slot.information[main_lane] - missing, 0.0) + prior_precision;
    doubt += count * (count - 1) / (n * n * precision);  // A value that comes once is not shared.
  }
  return doubt;
}

void Model::shift_level(double change) {
  const auto shift = static_cast<float>(change);
  head.bias.shift(is_bayesian() ? Lanes{} + shift : Lanes{shift}, prior_of_bias());
  ++head.version;
  if (!is_bayesian()) return;
  head.combiner.m += change;
  head.combiner.negatives *= std::exp(-change);
}

// The quick lane keeps its weights, so that the combiner can return to them if the change was only
// a passing one. It is the lane that gets over them soonest if not.
void Model::start_afresh() {
  for (Slot& slot : slots_.span()) {
    if (slot.used()) forget(slot);
  }
  // The weights no longer make up the mean logit, so the bias takes over that part.
  const Belief level{Lanes{} + static_cast<float>(head.detector.mean_logit), Lanes{} + 1};
  for (const std::size_t k : steady_lanes) head.bias.set_lane(k, level, bias_prior);
  for (std::size_t n = 0; n < fields.size(); ++n) {
    FieldEntry& entry = fields.entry(n);
    forget(entry.absent);
    entry.effect = {.value = Lanes{0, entry.effect.value[quick_lane]}};
    fields.prior(n).mean = Lanes{0, fields.prior(n).mean[quick_lane]};
    entry.mean_evidence = entry.mean_known = Lanes{};
    entry.doubt = FieldEntry{}.doubt;
    entry.newness = entry.events = 0;
  }
  head.combiner.start_afresh();
  head.combiner.negatives = head.combiner.clicks = 0;
  ++head.restarts;
  ++head.version;
  past.changes = at_arrival.changes = unpublished = {};  // Every slot has changed.
}

void Model::set_weight(std::uint32_t hash, double weight, double variance) {
  put_slot(index_of(hash),
           slot_with(weight, precision_of(variance), fields.prior(FieldTable::shared_by_singles)));
}

void Model::set_bias(double bias, double variance) {
  head.bias = slot_with(bias, precision_of(variance), bias_prior);
  head.pretrained = true;
}

void Model::put_slot(std::size_t index, const Slot& slot) {
  slots_used_ += (slot.used() ? 1 : 0) - (slots_[index].used() ? 1 : 0);
  slots_[index] = slot;
}

Range& Model::range_at(std::size_t index) {
  if (ranges_.empty()) ranges_ = HugeArray<Range>(slots_.size());
  return ranges_[index];
}

}  // namespace clickodds
