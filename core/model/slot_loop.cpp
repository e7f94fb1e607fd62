#include "core/model/slot_loop.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/cloned.hpp"
#include "core/base/prefetch.hpp"

namespace clickodds {
namespace {

// Each function here takes `Lanes` for one slot, or `TwoLanes` for two.
using TwoLanes = float __attribute__((vector_size(2 * sizeof(Lanes))));
template <class V>
using BitsOf = decltype(V{} < V{});

template <class V>
V load(const void* from) {
  V v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

Lanes half_of(const Slot& slot, std::size_t half) {
  return load<Lanes>(reinterpret_cast<const char*>(&slot) + half * sizeof(Lanes));
}

TwoLanes join(Lanes a, Lanes b) {
  return __builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7);
}
Lanes first_of(TwoLanes v) {
  return __builtin_shufflevector(v, v, 0, 1, 2, 3);
}
Lanes second_of(TwoLanes v) {
  return __builtin_shufflevector(v, v, 4, 5, 6, 7);
}

Lanes with_spare(Lanes lanes, Lanes spare) {
  return __builtin_shufflevector(lanes, spare, 0, 1, 2, 7);
}
TwoLanes with_spare(TwoLanes lanes, TwoLanes spare) {
  return __builtin_shufflevector(lanes, spare, 0, 1, 2, 11, 4, 5, 6, 15);
}

template <class V>
V repeated(Lanes lanes) {
  if constexpr (sizeof(V) == sizeof(Lanes)) {
    return lanes;
  } else {
    return join(lanes, lanes);
  }
}

template <class V>
V lesser(V a, V b) {
  return a < b ? a : b;
}

template <class V>
V only(BitsOf<V> where, V x) {
  return reinterpret_cast<V>(where & reinterpret_cast<BitsOf<V>>(x));
}

/// The members of an Owner as bits of one number, in each place of a vector.
template <class V>
struct Masks {
  using Bits = BitsOf<V>;

  Bits claim = Bits{} + 0xff;
  Bits tag = Bits{} + 0xff00;
  Bits used = Bits{} + (1 << 16);
  Bits has_amounts = Bits{} + (1 << 24);
  Bits one = Bits{} + 1;
  Bits growth = Bits{} + Owner::growth;
  Bits lanes = repeated<V>(Lanes{1, 1, 1, 0}) != 0;
  Bits exponent = Bits{} + 0x7f800000;

  /// GCC would build each constant anew in every turn of a loop, unless it cannot see its value.
  Masks() { asm("" : "+m"(*this)); }
};

/// Slots, with each one's owner and its feature's tag copied to all of its four places.
template <class V>
struct Loaded {
  V low;   ///< The evidence and the trace.
  V high;  ///< The information and the owner.
  BitsOf<V> owner;
  BitsOf<V> tag;  ///< In the place of the owner's, among other bits of the hash.

  [[nodiscard]] BitsOf<V> admitted(const Masks<V>& masks) const {
    return lesser((owner ^ tag) & masks.tag, owner & masks.claim) == 0;
  }
};

Loaded<Lanes> load_one(const Slot& slot, std::uint32_t hash) {
  return {half_of(slot, 0), half_of(slot, 1), LaneBits{} + std::bit_cast<std::int32_t>(slot.owner),
          LaneBits{} + (Owner::tag_of(hash) << 8)};
}

Loaded<TwoLanes> load_two(const Slot& a, const Slot& b, const std::uint32_t* hashes) {
  using Bits = BitsOf<TwoLanes>;
  using Hashes = std::uint32_t __attribute__((vector_size(sizeof(Bits))));
  using Pairs = std::uint64_t __attribute__((vector_size(sizeof(Bits))));
  const TwoLanes high = join(half_of(a, 1), half_of(b, 1));
  const auto both = reinterpret_cast<Hashes>(Pairs{} + load<std::uint64_t>(hashes));
  const Hashes each = __builtin_shufflevector(both, both, 0, 0, 0, 0, 5, 5, 5, 5);
  return {join(half_of(a, 0), half_of(b, 0)), high,
          reinterpret_cast<Bits>(__builtin_shufflevector(high, high, 3, 3, 3, 3, 7, 7, 7, 7)),
          reinterpret_cast<Bits>(each << 7)};
}

void store(Slot& slot, Lanes low, Lanes high) {
  auto* const bytes = reinterpret_cast<char*>(&slot);
  std::memcpy(bytes, &low, sizeof low);
  std::memcpy(bytes + sizeof low, &high, sizeof high);
}

/// A Belief, with the trace as the spare weight.
template <class V>
struct Read {
  V weight;
  V precision;
  V variance;
  BitsOf<V> own_owner;  ///< 0 for a stranger.
};

template <class V>
Read<V> read_slots(const Loaded<V>& slots, V prior_precision, V prior_mean, const Masks<V>& masks) {
  const BitsOf<V> admitted = slots.admitted(masks);
  const V precision = only(admitted & masks.lanes, slots.high) + prior_precision;
  const V variance = 1 / precision;
  return {(only(admitted, slots.low) + prior_precision * prior_mean) * variance, precision,
          variance, admitted & slots.owner};
}

template <class V>
struct Update {
  V usual_gain;
  V first_gain;
  V shrink;
  V forgetting;  ///< shrink floor^2
  V dither;
  Masks<V> masks;

  explicit Update(const Step& step)
      : usual_gain(repeated<V>(step.gain)),
        first_gain(usual_gain * step.first_times),
        shrink(repeated<V>(step.shrink)),
        forgetting(repeated<V>(step.shrink * step.floor * step.floor)),
        dither(V{} + step.dither) {}

  /// See Step and Owner for the rules.
  void operator()(Loaded<V>& slots, V weight, V precision) const {
    using Bits = BitsOf<V>;
    const Bits admitted = slots.admitted(masks);
    const Bits learns = admitted | ((slots.owner & masks.claim) == masks.one);
    const Bits kept = admitted & slots.owner;
    const V gain = (kept & masks.claim) == 0 ? first_gain : usual_gain;
    const V evidence = only(admitted, slots.low);
    const V information = only(admitted & masks.lanes, slots.high);
    const V variance = 1 / precision;
    const V plain = shrink - forgetting * (precision * precision);
    const V wanted = plain * (1 + shrink * variance);
    // A weight that is far more precise than the floor allows loses at most half at a time.
    const V least = information * -0.5F + repeated<V>(Lanes{dust, dust, dust, -1});
    const V more = wanted > least ? wanted : least;
    // As `add_dithered` does it.
    const V low = evidence + (gain + more * (weight + gain * variance) +
                              only(masks.exponent, evidence) * dither);
    const V high = information + (more + only(masks.exponent, information) * dither);

    const Bits owner = lesser((kept & masks.claim) + masks.growth, masks.claim) |
                       (slots.tag & masks.tag) | masks.used | (kept & masks.has_amounts);
    const Bits worn = reinterpret_cast<Bits>(slots.high) - (masks.one & ~masks.lanes);
    slots.low = learns ? low : slots.low;
    slots.high = learns ? with_spare(high, reinterpret_cast<V>(owner)) : reinterpret_cast<V>(worn);
  }
};

void update_one(Slot& slot, std::uint32_t hash, Lanes weight, Lanes precision, const Step& step) {
  Loaded<Lanes> loaded = load_one(slot, hash);
  const Update<Lanes> update(step);
  update(loaded, weight, precision);
  store(slot, loaded.low, loaded.high);
}

auto fetching_upcoming(const Slot* slots, const PlainFeatures& features) {
  return [slots, upcoming = features.upcoming, shift = features.shift](std::size_t i) {
    prefetch_from_table(&slots[upcoming[i] >> shift]);
  };
}

/// Calls `fetch(place)` for each feature, and `keep(weight, precision, owned)` for each two.
PlainSums sum_and_keep(const Slot* slots, const PlainFeatures& features, auto fetch, auto keep) {
  const auto [hashes, fields, priors, shift, upcoming] = features;
  const Masks<TwoLanes> masks;
  TwoLanes weight{};
  TwoLanes variance{};
  BitsOf<TwoLanes> owners{};
  std::size_t i = 0;
  for (; i + 1 < hashes.size(); i += 2) {
    fetch(i);
    fetch(i + 1);
    const Prior& a = priors[fields[i]];
    const Prior& b = priors[fields[i + 1]];
    const Read<TwoLanes> read =
        read_slots(load_two(slots[hashes[i] >> shift], slots[hashes[i + 1] >> shift], &hashes[i]),
                   join(a.precision, b.precision), join(a.mean, b.mean), masks);
    keep(read.weight, read.precision, (read.own_owner & masks.claim) > 0);
    weight += read.weight;
    variance += read.variance;
    owners |= read.own_owner;
  }
  PlainSums sums{first_of(weight) + second_of(weight), first_of(variance) + second_of(variance)};
  std::int32_t owner = owners[0] | owners[4];
  if (i < hashes.size()) {
    fetch(i);
    const Prior& prior = priors[fields[i]];
    const Read<Lanes> read =
        read_slots(load_one(slots[hashes[i] >> shift], hashes[i]), prior.precision, prior.mean, {});
    keep(repeated<TwoLanes>(read.weight), repeated<TwoLanes>(read.precision),
         BitsOf<TwoLanes>{} + (read.own_owner[0] & 0xff) > 0);
    sums.weight += read.weight;
    sums.variance += read.variance;
    owner |= read.own_owner[0];
  }
  sums.weight = without_spare(sums.weight);
  sums.met_amounts = std::bit_cast<Owner>(owner).has_amounts != 0;
  return sums;
}

}  // namespace

CLICKODDS_CLONED PlainSums sum_slots(const Slot* slots, const PlainFeatures& features) {
  const auto nothing = [](const auto&...) {};
  if (features.upcoming == nullptr) return sum_and_keep(slots, features, nothing, nothing);
  return sum_and_keep(slots, features, fetching_upcoming(slots, features), nothing);
}

CLICKODDS_CLONED PlainSums SlotLoop::read(const Slot* slots, const PlainFeatures& features) {
  if (2 * beliefs_.size() < features.hashes.size()) beliefs_.resize(features.hashes.size());
  return sum_and_keep(slots, features, fetching_upcoming(slots, features),
                      [out = beliefs_.data()](const TwoLanes& weight, const TwoLanes& precision,
                                              const BitsOf<TwoLanes>& owned) mutable {
                        std::memcpy(&out->weight, &weight, sizeof weight);
                        std::memcpy(&out->precision, &precision, sizeof precision);
                        std::memcpy(&out->owned, &owned, sizeof owned);
                        ++out;
                      });
}

CLICKODDS_CLONED std::size_t SlotLoop::learn(Slot* slots, const PlainFeatures& features,
                                             const Step& step) const {
  const auto [hashes, fields, priors, shift, upcoming] = features;
  const Beliefs* const beliefs = beliefs_.data();
  const Update<TwoLanes> update(step);
  BitsOf<TwoLanes> unused{};
  TwoLanes largest{};
  std::size_t fresh = 0;
  bool surprised = false;
  const auto learn_alone = [&](std::size_t i) {
    Slot& slot = slots[features.hashes[i] >> features.shift];
    fresh += slot.used() ? 0 : 1;
    const Beliefs& both = beliefs[i / 2];
    update_one(slot, features.hashes[i], both.weight[i % 2], both.precision[i % 2], step);
    surprised |= std::abs(slot.trace) > Step::surprising_trace;
  };

  const Beliefs* read = beliefs;
  for (std::size_t i = 0; i + 1 < hashes.size(); i += 2, ++read) {
    Slot& a = slots[hashes[i] >> shift];
    Slot& b = slots[hashes[i + 1] >> shift];
    if (&a == &b) [[unlikely]] {
      learn_alone(i);
      learn_alone(i + 1);
      continue;
    }
    Loaded<TwoLanes> two = load_two(a, b, &hashes[i]);
    unused -= update.masks.used > two.owner;
    update(two, load<TwoLanes>(&read->weight), load<TwoLanes>(&read->precision));
    const TwoLanes size = two.low * two.low;
    largest = size > largest ? size : largest;
    store(a, first_of(two.low), first_of(two.high));
    store(b, second_of(two.low), second_of(two.high));
  }
  if (hashes.size() % 2 != 0) learn_alone(hashes.size() - 1);

  if (surprised || std::sqrt(std::max(largest[3], largest[7])) >= Step::surprising_trace)
      [[unlikely]] {
    for (std::size_t i = 0; i < hashes.size(); ++i) {
      Slot& slot = slots[hashes[i] >> shift];
      if (slot.owner.admits(hashes[i])) follow_surprise(slot, priors[fields[i]]);
    }
  }
  return fresh + unused[0] + unused[4];
}

CLICKODDS_CLONED void SlotLoop::add_gain(Slot* slots, const PlainFeatures& features,
                                         const Step& step) const {
  const auto [hashes, fields, priors, shift, upcoming] = features;
  const auto add = [slots, shift = shift, gain = step.gain, dither = step.dither](
                       std::uint32_t hash, LaneBits owned) {
    Slot& slot = slots[hash >> shift];
    const Lanes sum = add_dithered(half_of(slot, 0), only(owned, gain), dither);
    std::memcpy(static_cast<void*>(&slot), &sum, sizeof sum);
  };
  const Beliefs* read = beliefs_.data();
  for (std::size_t i = 0; i + 1 < hashes.size(); i += 2, ++read) {
    add(hashes[i], read->owned[0]);
    add(hashes[i + 1], read->owned[1]);
  }
  if (hashes.size() % 2 != 0) add(hashes.back(), read->owned[0]);
}

CLICKODDS_CLONED void learn_slot(Slot& slot, std::uint32_t hash, const Prior& prior,
                                 const Step& step) {
  const Read<Lanes> read = read_slots(load_one(slot, hash), prior.precision, prior.mean, {});
  update_one(slot, hash, read.weight, read.precision, step);
  if (std::abs(slot.trace) > Step::surprising_trace) [[unlikely]]
    follow_surprise(slot, prior);
}

}  // namespace clickodds
