#include "core/model/field_table.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/random.hpp"
#include "core/features/encoder.hpp"

namespace clickodds {

bool FieldTable::Contents::sound(bool chooses_crosses) const {
  const auto is_sound_entry = [&](const FieldEntry& e) {
    return e.absent.sound() && is_finite(e.effect.value) && is_finite(e.effect.slope) &&
           is_finite(e.mean_evidence) && is_finite(e.mean_known) && is_finite(e.doubt) &&
           std::isfinite(e.newness) && std::ranges::max(e.parents) < entries.size() &&
           (e.chosen == 0 || chooses_crosses);
  };
  const auto is_sound_prior = [](const Prior& prior) {
    const LaneBits positive = prior.precision > 1e-3F;
    return is_finite(prior.precision) && is_finite(prior.mean) &&
           (positive[0] & positive[1] & positive[2] & positive[3]) != 0;
  };
  return entries.size() >= first_own && entries.size() <= max_entries &&
         priors.size() == entries.size() && std::ranges::all_of(entries, is_sound_entry) &&
         std::ranges::all_of(priors, is_sound_prior);
}

void FieldTable::assign(const Contents& contents) {
  const bool same_fields = contents.shape == contents_.shape && contents.entries.size() == size();
  contents_ = contents;
  if (!same_fields) index();
}

void FieldTable::index() {
  numbers_.clear();
  expected_.clear();
  chosen_.clear();
  free_.clear();
  for (std::size_t n = first_own; n < size(); ++n) {
    const FieldEntry& entry = contents_.entries[n];
    if (entry.id == no_field) {
      free_.push_back(n);
      continue;
    }
    numbers_[entry.id] = n;
    if (entry.expected != 0) expected_.push_back(n);
    if (entry.chosen != 0) chosen_.push_back(n);
  }
  std::ranges::reverse(free_);
}

void FieldTable::note_change(FieldId id) {
  contents_.shape = scramble(contents_.shape + id + 1);
}

std::vector<std::string> FieldTable::names(const NameSet& fields) const {
  std::vector<std::string> names(size(), "(unnamed)");
  for (const std::string& name : fields) {
    const FieldNumber n = number_of(field_id(name), false);
    if (n >= first_own) names[n] = name;
  }
  for (std::size_t n = first_own; n < size(); ++n) {
    const FieldEntry& entry = contents_.entries[n];
    if (entry.is_cross == 0) continue;
    const auto [a, b] = std::minmax(names[entry.parents[0]], names[entry.parents[1]]);
    names[n] = (a + ':').append(b);
  }
  return names;
}

Lanes FieldTable::mean_effect(FieldNumber n) const {
  const FieldEntry& entry = (*this)[n];
  Lanes effect = entry.effect.value;
  if (entry.expected != 0) return effect;
  // A rare field has seen only the events that have it. It adds nothing to the others.
  for (std::size_t k = 0; k < lane_count; ++k)
    effect[k] = std::log1p(entry.presence * std::expm1(std::clamp(effect[k], -10.0F, 10.0F)));
  return effect;
}

void FieldTable::set_shared_priors(const Prior& prior) {
  contents_.priors[shared_by_singles] = contents_.priors[shared_by_crosses] = prior;
  contents_.shared_are_set = {true, true};
}

void FieldTable::meet(const Features& features, const NameSet& training_only) {
  // Crosses start with a quarter of the singles' variance, shared among them.
  const std::size_t crosses = features.hashes.size() - features.singles;
  if (features.singles > 0 && !std::exchange(contents_.shared_are_set[shared_by_singles], true))
    prior(shared_by_singles) = first_prior(features.singles);
  if (crosses > 0 && !std::exchange(contents_.shared_are_set[shared_by_crosses], true))
    prior(shared_by_crosses) = first_prior(std::max(4 * crosses, features.singles));

  const std::uint64_t shape = contents_.shape;
  for (std::size_t i = 0; i < features.fields.size() && has_room(); ++i) {
    const FieldId id = features.fields[i];
    if (id == no_field || numbers_.contains(id)) continue;
    FieldEntry entry{.id = id, .is_cross = i >= features.singles};
    for (std::size_t a = 0; entry.is_cross != 0 && a < features.singles; ++a) {
      const FieldId one = features.fields[a];
      if (!numbers_.contains(id - one)) continue;
      entry.parents = {number_of(one, false), number_of(id - one, false)};
      break;
    }
    // While it is rare, having it may say as much as a value does.
    if (entry.is_cross == 0)
      entry.doubt[2] =
          std::clamp(1 / prior(shared_by_singles).precision[main_lane], entry.doubt[2], 0.25F);
    add(entry);
  }
  if (shape != contents_.shape && !training_only.empty()) mark_training_only(training_only);
}

FieldNumber FieldTable::add(FieldEntry entry) {
  const FieldNumber shared = entry.is_cross != 0 ? shared_by_crosses : shared_by_singles;
  if (free_.empty()) {
    free_.push_back(size());
    contents_.entries.emplace_back();
    contents_.priors.emplace_back();
  }
  const FieldNumber n = free_.back();
  free_.pop_back();
  contents_.entries[n] = entry;
  contents_.priors[n] = prior(shared);
  numbers_[entry.id] = n;
  note_change(entry.id);
  return n;
}

FieldNumber FieldTable::choose(FieldNumber a, FieldNumber b, std::uint32_t salt,
                               const Prior& first) {
  const FieldNumber n = add({.presence = entry(a).presence * entry(b).presence,
                             .id = cross_id(entry(a).id, entry(b).id),
                             .parents = {a, b},
                             .is_cross = 1,
                             .expected = 1,
                             .chosen = 1,
                             .salt = salt});
  prior(n) = first;
  index();
  return n;
}

void FieldTable::mark_training_only(const NameSet& training_only) {
  std::vector<bool> named(size());
  for (const std::string& name : training_only) named[number_of(field_id(name), false)] = true;
  named[shared_by_singles] = false;
  for (std::size_t n = 0; FieldEntry& one : contents_.entries) {
    const bool is = named[n++] || named[one.parents[0]] || named[one.parents[1]];
    if (is != (one.training_only != 0)) note_change(no_field);
    one.training_only = is ? 1 : 0;
  }
}

void FieldTable::remove(FieldNumber n) {
  note_change(entry(n).id);
  entry(n) = {};
  index();
}

/// Rarer fields than 1 in 16 would cost each event more than those that it has.
void FieldTable::expect_common(bool is_bayesian, Lanes bias_precision) {
  constexpr float common = 1.0F / 16;
  for (std::size_t n = first_own; n < size(); ++n) {
    const FieldEntry& one = entry(n);
    if (one.expected == 0 && one.presence >= common && (is_bayesian || one.training_only != 0))
      expect(n, is_bayesian, bias_precision);
  }
}

void FieldTable::expect(FieldNumber n, bool is_bayesian, Lanes bias_precision) {
  FieldEntry& one = entry(n);
  if (one.presence < 0.999F && is_bayesian) {
    // Its absence has counted 0 so far, and the other weights have settled around that. It is as
    // sure as its values are, which in a fitted model is very sure. A new field must still learn
    // what lacking it says, and a cross leaves that to its fields.
    const Prior absent = absent_prior(n);
    const float known = one.mean_known[main_lane];
    const float of_values = absent.precision[main_lane] * known / std::max(1 - known, 1e-6F);
    const float most = one.is_cross != 0 ? INFINITY : std::max(of_values, 30.0F);
    one.absent.set_belief({Lanes{}, clamp_lanes(bias_precision, 0, most) + absent.precision},
                          absent);
  }
  one.doubt[2] = std::min(one.doubt[2], FieldEntry{}.doubt[2]);
  one.expected = 1;
  expected_.insert(std::ranges::lower_bound(expected_, n), n);
  note_change(one.id);
}

float FieldTable::count_sample(double weight) {
  constexpr double remembered = 2000;
  constexpr double heaviest = 32;
  double& mean = contents_.mean_weight;
  mean += (weight - mean) / std::min(static_cast<double>(++contents_.samples), remembered);
  const double relative = std::clamp(weight / mean, 1e-6, heaviest);
  contents_.since_review += relative;
  return static_cast<float>(relative);
}

bool FieldTable::review_if_due() {
  constexpr std::uint64_t first = 32;
  constexpr std::uint64_t period = 2048;
  const std::uint64_t samples = contents_.samples;
  if (samples < first || (samples % period != 0 && !std::has_single_bit(samples))) return false;

  const auto all = static_cast<float>(std::exchange(contents_.since_review, 0));
  const bool full = !has_room();
  for (FieldEntry& entry : std::span(contents_.entries).subspan(first_own)) {
    entry.presence = std::min(std::exchange(entry.since_review, 0) / all, 1.0F);
    if (!full || entry.expected != 0 || entry.presence > 0) continue;
    note_change(entry.id);
    entry = {};
  }
  if (full) index();
  return true;
}

}  // namespace clickodds
