#include "core/model/interactions.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/cloned.hpp"
#include "core/base/prefetch.hpp"
#include "core/model/weights.hpp"

namespace clickodds {
namespace {

bool all_finite(const Sixteen& numbers) {
  return (numbers * 0.0F).sum() == 0;
}

/// A value that is not a number counts as 0.
float within(float x, float widest) {
  return std::isnan(x) ? 0 : std::clamp(x, -widest, widest);
}

}  // namespace

std::size_t FieldParameters::number_of(std::uint32_t field, std::size_t guess) const {
  if (guess < field_count && fields[guess] == field) [[likely]]
    return guess;
  return std::find(fields.begin(), fields.begin() + field_count, field) - fields.begin();
}

bool InteractionsUpdate::fits(std::size_t table_size) const {
  const auto is_inside = [&](std::uint32_t i) {
    return i < table_size / Interactions::slots_per_row;
  };
  return fields.size() == 1 && fields[0].field_count <= FieldParameters::max_fields &&
         indexes.size() == rows.size() && std::ranges::all_of(indexes, is_inside) &&
         std::ranges::all_of(rows, all_finite);
}

void Interactions::prefetch(const Features& features) const {
  for (const std::uint32_t hash : features.hashes.first(features.singles))
    prefetch_from_table(&row(hash));
}

InteractionsUpdate Interactions::update_for(std::span<const std::uint32_t> slots) const {
  InteractionsUpdate update{.fields = {1, fields}};
  update.rows.reserve(slots.size());
  for (const std::uint32_t slot : slots) {
    const std::uint32_t index = slot / slots_per_row;
    if (index >= rows_.size() || (!update.indexes.empty() && update.indexes.back() == index))
      continue;
    update.indexes.push_back(index);
    update.rows.push_back(rows_[index]);
  }
  return update;
}

void Interactions::apply(const InteractionsUpdate& update) {
  fields = update.fields[0];
  for (std::size_t i = 0; i < update.rows.size(); ++i) {
    constexpr std::size_t lead = 16;
    if (i + lead < update.rows.size()) prefetch_from_table(&rows_[update.indexes[i + lead]]);
    rows_[update.indexes[i]] = update.rows[i];
  }
}

bool Interactions::starts_differing_row(std::uint32_t slot, const Interactions* base) const {
  if (slot % slots_per_row != 0 || slot / slots_per_row >= rows_.size()) return false;
  using Words = std::array<std::uint64_t, sizeof(Embedding) / sizeof(std::uint64_t)>;
  const std::uint32_t index = slot / slots_per_row;
  return std::bit_cast<Words>(rows_[index]) !=
         (base ? std::bit_cast<Words>(base->rows_[index]) : Words{});
}

CLICKODDS_CLONED void Pass::start(const Weights& weights, const Features& features,
                                  const FieldLookup& lookup, std::uint64_t taken) {
  const Interactions& model = *weights.interactions;
  const FieldParameters& known = model.fields;
  model.prefetch(features);

  // Sums each field's values.
  count_ = 0;
  std::array<std::uint8_t, FieldParameters::max_fields> place_of;  // NOLINT(*-init)
  place_of.fill(left_out);
  members_.resize(features.singles);
  for (std::size_t i = 0, number = SIZE_MAX; i < members_.size(); ++i) {
    number = known.number_of(features.field(i), number + 1);
    members_[i].field = left_out;
    const FieldNumber entry = lookup.numbers()[i];
    if (number == known.field_count || (taken >> number & 1) != 0 || features.x(i) == 0 ||
        (*weights.fields)[entry].training_only != 0)
      continue;
    if (place_of[number] == left_out) {
      place_of[number] = count_;
      fields_[count_++].begin(number);
    }
    if (features.upcoming != nullptr) prefetch_from_table(&model.row(features.upcoming[i]));
    const std::uint32_t hash = features.hashes[i];
    Field& field = fields_[place_of[number]];
    field.values += 1;
    const Prior& prior = weights.fields->prior(entry);
    const Slot& slot = weights.slots[hash >> weights.shift];
    // It has no vector until it has a weight.
    if (slot.owner.tag != Owner::tag_of(hash) && (slot.owner.claim != 0 || !slot.used())) {
      field.inputs[0] += static_cast<float>(weights.mix.of_lanes(widen(prior.mean)));
      field.inputs[1] += 1;
      continue;
    }
    const float x = weights.scaled_x(features, i);
    members_[i] = {place_of[number], x};
    const Embedding& row = model.row(hash);
    field.v += row.vector() * x;
    field.inputs[0] +=
        static_cast<float>(weights.mix.of_lanes(widen(slot.belief(prior).weight)) * x);
    field.inputs[1] += 1 / std::sqrt(1 + row[Embedding::information]);
  }

  // A field's weight is about 1 / sqrt(F) of the logit.
  const float weight_scale = std::sqrt(known.typical_count);
  Sixteen hidden_sums{};
  for (Field& field : std::span(fields_).first(count_)) {
    if (field.values != 1) {
      field.v = field.v * (1 / field.values);
      field.inputs[1] /= field.values;
    }
    field.inputs[0] = within(field.inputs[0] * weight_scale, widest_pairs);
    hidden_sums += known.hidden_of(field.number)[0] * field.inputs[0];
    hidden_sums += known.hidden_of(field.number)[1] * field.inputs[1];
  }
  hidden_sums_ = hidden_sums;
  twice_pairs_ = Sixteen{};

  // Four at a time, so that a vector is loaded once for them, and no sum waits for the one before.
  constexpr std::size_t together = 4;
  for (std::size_t i = 0; i < count_; i += together) {
    std::array<Sixteen, together> sums{};
    std::array<const float*, together> r{};
    for (std::size_t k = 0; k < together; ++k)
      r[k] = known.pair[fields_[std::min(i + k, count_ - 1)].number].data();
    for (const Field& source : fields()) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < together; ++k) sums[k] += source.v * r[k][source.number];
    }
    for (std::size_t k = 0; k < together && i + k < count_; ++k) fields_[i + k].pull = sums[k];
  }
}

CLICKODDS_CLONED void Pass::finish(const Weights& weights, double linear_logit) {
  const FieldParameters& known = weights.interactions->fields;
  Sixteen sums = hidden_sums_;
  float twice_pairs = twice_pairs_.sum();
  for (Field& field : std::span(fields_).first(count_)) {
    const float part = (field.v * field.pull).sum();
    twice_pairs += part;
    field.inputs[2] = within(part, widest_pairs);
    sums += known.hidden_of(field.number)[2] * field.inputs[2];
  }
  pairs_ = within(twice_pairs / 2, widest_pairs);
  linear_logit_ = linear_logit;
  pairs_share_ = weights.mix.share[pairs_term];
  inputs_ = {1, within(static_cast<float>(linear_logit - weights.mix.centre), widest_pairs),
             static_cast<float>(pairs_share_ * pairs_)};
  for (std::size_t i = 0; i < inputs_.size(); ++i) sums += known.hidden[i] * inputs_[i];
  hidden_ = {sums.low > 0 ? sums.low : 0, sums.high > 0 ? sums.high : 0};
  network_ = within((hidden_ * known.output).sum(), widest_network);
}

void SharedPass::start(const Weights& weights, const Features& features,
                       const FieldLookup& lookup) {
  pass_.start(weights, features, lookup);
  taken_ = bonded_ = 0;
  from_parts_ = twice_pairs_ = Sixteen{};
  room_ = Pass::widest_pairs;
  for (const Pass::Field& field : pass_.fields()) {
    const float part = (field.v * field.pull).sum();
    taken_ |= std::uint64_t{1} << field.number;
    twice_pairs_ += field.v * field.pull;
    from_parts_ += weights.interactions->fields.hidden_of(field.number)[2] * part;
    room_ = std::min(room_, Pass::widest_pairs - std::abs(within(part, Pass::widest_pairs)));
  }
}

const SharedPass::Bond& SharedPass::bond_with(std::size_t number, const FieldParameters& known) {
  Bond& bond = bonds_[number];
  if ((bonded_ >> number & 1) != 0) [[likely]]
    return bond;
  bonded_ |= std::uint64_t{1} << number;
  bond = Bond{};
  for (const Pass::Field& shared : pass_.fields()) {
    const Sixteen pull = shared.v * known.pair[number][shared.number];
    const Sixteen hidden = known.hidden_of(shared.number)[2];
    bond.pull += pull;
    bond.reach = std::max(bond.reach, (pull * pull).sum());
#pragma GCC unroll 14
    for (std::size_t d = 0; d < Embedding::dimensions; ++d) bond.hidden[d] += hidden * pull[d];
  }
  return bond;
}

CLICKODDS_CLONED void SharedPass::start_item(Pass& item, const Weights& weights,
                                             const Features& own, const FieldLookup& lookup) {
  item.start(weights, own, lookup, taken_);
  if (taken_ == 0) return;
  const FieldParameters& known = weights.interactions->fields;
  Sixteen twice_pairs = twice_pairs_;
  Sixteen even = from_parts_;
  Sixteen odd{};
  Sixteen squares{};
  float reach = 0;
  for (Pass::Field& field : std::span(item.fields_).first(item.count_)) {
    const Bond& bond = bond_with(field.number, known);
    field.pull += bond.pull;
    twice_pairs += field.v * bond.pull;
    squares += field.v * field.v;
    reach += bond.reach;
#pragma GCC unroll 7
    for (std::size_t d = 0; d < Embedding::dimensions; d += 2) {
      even += bond.hidden[d] * field.v[d];
      odd += bond.hidden[d + 1] * field.v[d + 1];
    }
  }
  item.twice_pairs_ = twice_pairs;
  item.hidden_sums_ += pass_.hidden_sums_;
  // By the Cauchy-Schwarz inequality, the item moves no shared field's part further than this.
  const bool is_linear = std::sqrt(reach * squares.sum()) < room_;
  item.hidden_sums_ += is_linear ? even += odd : from_bounded_parts(item, known);
}

Sixteen SharedPass::from_bounded_parts(const Pass& item, const FieldParameters& known) const {
  Sixteen sums{};
  for (const Pass::Field& shared : pass_.fields()) {
    Sixteen pull = shared.pull;
    for (const Pass::Field& own : item.fields())
      pull += own.v * known.pair[shared.number][own.number];
    sums += known.hidden_of(shared.number)[2] * within((shared.v * pull).sum(), Pass::widest_pairs);
  }
  return sums;
}

}  // namespace clickodds
