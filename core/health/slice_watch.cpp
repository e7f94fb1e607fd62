#include "core/health/slice_watch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "core/base/hash.hpp"
#include "core/base/prefetch.hpp"
#include "core/base/random.hpp"

namespace clickodds {
namespace {

constexpr std::uint32_t claim_growth = 4;
constexpr std::uint32_t strongest_claim = 255;

std::uint32_t first_place(std::uint32_t hash) {
  return hash % (SliceWatch::max_values / SliceWatch::ways) * SliceWatch::ways;
}

/// Which of a value's places has its hash, or `ways` if none has.
std::uint32_t way_of(std::uint32_t hash, const std::uint32_t* places) {
  using Ways = std::uint32_t __attribute__((vector_size(SliceWatch::ways * sizeof hash)));
  Ways held;
  std::memcpy(&held, places, sizeof held);
  const auto halves =
      std::bit_cast<std::array<std::uint64_t, 2>>((held == hash) & Ways{1, 2, 4, 8});
  const std::uint64_t both = halves[0] | halves[1];
  return std::countr_zero(both | both >> 32 | 1U << SliceWatch::ways);
}

FeatureName name_with_hash(const NameList& names, std::uint32_t hash) {
  FeatureName found{"(unnamed)", ""};
  names.for_each_given([&](const NameList::Name& name) {
    if (hash_of(name.key) == hash && !name.is_cross)
      found = {std::string(name.field), std::string(name.value)};
  });
  return found;
}

/// Gives a slice its period, and keeps the list up to date. Returns a jump that has just begun.
Jump* judge_slice(Jump::Of of, std::uint32_t hash, SliceRate& rate, const LabelCounts& own,
                  const LabelCounts& all, std::uint64_t began, Jumps& jumps) {
  const SliceRate::Finding finding = rate.add(own, all, began);
  if (finding == SliceRate::Finding::over) jumps.end(of, hash);
  if (rate.direction == 0) return nullptr;
  if (finding == SliceRate::Finding::none) {
    if (Jump* const jump = jumps.find(of, hash)) {
      jump->clicks += own.clicks;
      jump->expected += rate.expected(own.negatives);
    }
    return nullptr;
  }
  Jump* const jump = jumps.begin(of, hash);
  if (jump != nullptr) {
    jump->after_clicks = rate.after_clicks;
    jump->clicks = rate.since.clicks;
    jump->expected = rate.expected(rate.since.negatives);
  }
  rate.start_anew();
  return jump;
}

}  // namespace

void SliceWatch::hear(std::string_view sender, Jumps& jumps) {
  if (!senders.empty() && senders.back().name == sender) return;
  const auto known = std::ranges::find(senders, sender, &Sender::name);
  if (known != senders.end()) {
    std::rotate(known, known + 1, senders.end());
    return;
  }
  if (senders.size() >= max_senders) {
    jumps.end(Jump::Of::sender, hash_of(hash_text(senders.front().name)));
    senders.erase(senders.begin());
  }
  senders.push_back({std::string(sender)});
}

/// Null unless the value has a place afterwards.
SliceWatch::Value* SliceWatch::contest_place(std::uint32_t hash, Jumps& jumps) {
  const std::uint32_t first = first_place(hash);
  // One event may have a value twice.
  if (std::ranges::count(std::span(hashes).subspan(first, ways), hash) > 0) return nullptr;
  Value& weakest =
      *std::ranges::min_element(std::span(values).subspan(first, ways), {}, &Value::claim);
  if (weakest.claim > 0) {
    --weakest.claim;
    return nullptr;
  }
  const std::uint32_t old_hash = std::exchange(hashes[&weakest - values.data()], hash);
  if (weakest.rate.direction != 0) jumps.end(Jump::Of::value, old_hash);
  return &(weakest = {});
}

void SliceWatch::add(const Features& features, const LabelCounts& event, bool from_sender,
                     std::uint64_t serial, Jumps& jumps) {
  constexpr std::size_t most_of_an_event = 256;
  if (values.empty()) make_room();
  const std::span own = features.hashes.first(std::min(features.singles, most_of_an_event));
  const auto count = [&](Value& value) {
    value.claim = std::min(value.claim + claim_growth, strongest_claim);
    value.counts = value.counts.plus(event);
  };
  // Which values have a place cannot be predicted, so they are sorted out without a branch.
  std::array<std::uint32_t, most_of_an_event> places;
  std::array<std::uint32_t, most_of_an_event> others;
  std::size_t placed = 0;
  for (std::size_t i = 0; i < own.size(); ++i) {
    const std::uint32_t first = first_place(own[i]);
    const std::uint32_t way = way_of(own[i], &hashes[first]);
    prefetch(&values[places[placed] = first + way % ways]);
    others[i - placed] = own[i];
    placed += 1 - way / ways;
  }
  for (const std::uint32_t place : std::span(places).first(placed)) count(values[place]);
  // Most values without a place are rare, and a common one does not have to wait long for one.
  for (const std::uint32_t hash :
       std::span(others).first(is_one_in(4, serial) ? own.size() - placed : 0)) {
    if (Value* const value = contest_place(hash, jumps)) count(*value);
  }
  if (from_sender && !senders.empty()) senders.back().counts = senders.back().counts.plus(event);
}

void SliceWatch::end_period(Period& period, const NameList& names, Jumps& jumps) {
  constexpr float busy = 0.15F;
  const LabelCounts& all = period.all;
  for (std::size_t i = 0; i < values.size(); ++i) {
    Value& value = values[i];
    const LabelCounts own = std::exchange(value.counts, {});
    if (own.empty()) value.claim -= value.claim / 4;
    const bool says_nothing = own.empty() || (value.claim <= claim_growth && value.share == 0);
    if (says_nothing && value.rate.direction == 0) continue;
    value.share += (own.negatives / all.negatives - value.share) / 4;
    if (own.clicks > busy * all.clicks || own.negatives > busy * all.negatives)
      period.busiest.push_back({hashes[i], own});
    if (Jump* const jump = judge_slice(Jump::Of::value, hashes[i], value.rate, own, all,
                                       period.after_clicks, jumps)) {
      FeatureName name = name_with_hash(names, hashes[i]);
      jump->field = std::move(name.field);
      jump->name = std::move(name.value);
    }
  }

  constexpr float others_clicks = 25;
  constexpr float others_negatives = 100;
  for (Sender& sender : senders) {
    sender.all = all.plus(sender.all, sender.counts.empty() ? 0.5F : 1);
    const LabelCounts others = sender.all.plus(sender.counts, -1);
    if (others.click_rows < others_clicks || others.negative_rows < others_negatives) continue;
    if (sender.counts.empty() && sender.rate.direction == 0) continue;
    if (Jump* const jump =
            judge_slice(Jump::Of::sender, hash_of(hash_text(sender.name)), sender.rate,
                        sender.counts, sender.all, period.after_clicks, jumps))
      jump->name = sender.name;
    sender.counts = {};
    sender.all = others.plus(others, -0.5F);
  }
}

std::vector<FeatureName> SliceWatch::burst(const Period& period, const NameList& names) const {
  constexpr std::size_t most_named = 3;
  constexpr float rare = 0.15F;
  constexpr float enough_clicks = 50;
  std::vector<FeatureName> found;
  for (std::size_t i = 0; i < values.size() && found.size() < most_named; ++i) {
    const LabelCounts& own = values[i].counts;
    if (own.click_rows >= std::max(enough_clicks, period.all.click_rows / 3) &&
        values[i].share < rare)
      found.push_back(name_with_hash(names, hashes[i]));
  }
  return found;
}

}  // namespace clickodds
