#include "core/model/weight_copy.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/prefetch.hpp"

namespace clickodds {
namespace {

constexpr std::size_t slots_ahead = 48;  // About as many as memory can fetch at once.

bool has_amounts(const Slot& slot) {
  return slot.owner.has_amounts != 0;
}

}  // namespace

void WeightUpdate::fill(const Weights& from, std::vector<std::uint32_t> changed) {
  mix = from.mix;
  restarts = from.restarts;
  bounded = from.bounded;
  bias_variance = from.bias_variance;
  field_table = from.fields->contents();
  indexes = std::move(changed);
  slots.reserve(indexes.size());
  for (std::size_t i = 0; i < indexes.size(); ++i) {
    if (i + slots_ahead < indexes.size())
      prefetch_from_table(&from.slots[indexes[i + slots_ahead]]);
    const Slot& slot = from.slots[indexes[i]];
    slots.push_back(slot);
    if (has_amounts(slot)) ranges.push_back(from.range_at(indexes[i]));
  }
  if (from.interactions != nullptr) interactions = from.interactions->update_for(indexes);
}

bool WeightUpdate::fits(const FeatureSettings& settings) const {
  const std::size_t count = settings.slot_count();
  const auto finite = [](double x) { return std::isfinite(x); };
  return slots.size() == indexes.size() &&
         std::ssize(ranges) == std::ranges::count_if(slots, has_amounts) &&
         std::ranges::all_of(indexes, [&](std::uint32_t index) { return index < count; }) &&
         finite(mix.bias()) && finite(mix.centre) && std::ranges::all_of(mix.share, finite) &&
         is_finite(bias_variance.value_or(Lanes{})) &&
         field_table.sound(settings.chooses_crosses()) &&
         std::ranges::all_of(slots, &Slot::sound) && std::ranges::all_of(ranges, &Range::sound) &&
         interactions.has_value() == settings.interactions &&
         (!interactions || interactions->fits(std::size_t{1} << settings.bits));
}

std::vector<std::uint32_t> differing_slots(const Weights& weights, const Weights* base) {
  using Words = std::array<std::uint64_t, sizeof(Slot) / sizeof(std::uint64_t)>;
  const Interactions* const rows = weights.interactions;
  std::vector<std::uint32_t> indexes;
  for (std::uint32_t i = 0; i < weights.slots.size(); ++i) {
    const bool same =
        std::bit_cast<Words>(weights.slots[i]) ==
            std::bit_cast<Words>(base ? base->slots[i] : empty_slot) &&
        weights.range_at(i) == (base ? base->range_at(i) : Range{}) &&
        (rows == nullptr || !rows->starts_differing_row(i, base ? base->interactions : nullptr));
    if (!same) indexes.push_back(i);
  }
  return indexes;
}

WeightCopy::WeightCopy(const FeatureSettings& settings)
    : shape_{.bits = settings.bits,
             .interactions = settings.interactions,
             .cross_auto = settings.cross_auto},
      slots_(settings.slot_count()),
      interactions_(settings.interactions ? std::make_unique<Interactions>(settings.bits)
                                          : nullptr) {}

Weights WeightCopy::weights() const {
  return {.slots = slots_.span(),
          .shift = 32 - shape_.bits,
          .ranges = ranges_.span(),
          .fields = &fields_,
          .interactions = interactions_.get(),
          .mix = mix_,
          .restarts = restarts_,
          .bounded = bounded_,
          .bias_variance = bias_variance_};
}

void WeightCopy::apply(const WeightUpdate& update) {
  if (update.features) *this = WeightCopy(*update.features);
  mix_ = update.mix;
  restarts_ = update.restarts;
  bounded_ = update.bounded;
  bias_variance_ = update.bias_variance;
  fields_.assign(update.field_table);
  if (!update.ranges.empty() && ranges_.empty()) ranges_ = HugeArray<Range>(size());
  const std::span indexes = update.indexes;
  auto range = update.ranges.begin();
  for (std::size_t i = 0; i < indexes.size(); ++i) {
    if (i + slots_ahead < indexes.size()) prefetch_from_table(&slots_[indexes[i + slots_ahead]]);
    slots_[indexes[i]] = update.slots[i];
    if (has_amounts(update.slots[i])) ranges_[indexes[i]] = *range++;
  }
  if (interactions_) interactions_->apply(*update.interactions);
}

void WeightCopy::take(const Weights& from, std::span<const std::uint32_t> changed) {
  mix_ = from.mix;
  restarts_ = from.restarts;
  bounded_ = from.bounded;
  bias_variance_ = from.bias_variance;
  fields_.assign(from.fields->contents());
  if (!from.ranges.empty() && ranges_.empty()) ranges_ = HugeArray<Range>(size());
  if (interactions_) interactions_->fields = from.interactions->fields;
  for (std::size_t i = 0; i < changed.size(); ++i) {
    if (i + slots_ahead < changed.size()) {
      prefetch_from_table(&from.slots[changed[i + slots_ahead]]);
      prefetch_from_table(&slots_[changed[i + slots_ahead]]);
    }
    const std::uint32_t index = changed[i];
    slots_[index] = from.slots[index];
    if (has_amounts(slots_[index]) && !ranges_.empty()) ranges_[index] = from.range_at(index);
    const std::uint32_t row = index / Interactions::slots_per_row;
    if (interactions_ && row < interactions_->rows().size())
      interactions_->rows()[row] = from.interactions->rows()[row];
  }
}

}  // namespace clickodds
