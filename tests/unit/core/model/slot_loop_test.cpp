// The vector loops against the same rules, one number at a time. CI runs this with the loops' AVX2
// clones, and under the sanitizers with their plain twins.

#include "core/model/slot_loop.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "core/base/random.hpp"

namespace clickodds {
namespace {

/// The three lanes, and then the trace.
struct ScalarBelief {
  std::array<float, 4> weight;
  std::array<float, 4> precision;
};

ScalarBelief read_scalar(const Slot& slot, const Prior& prior) {
  ScalarBelief read{{0, 0, 0, slot.trace}, {1, 1, 1, 1}};
  for (std::size_t k = 0; k < lane_count; ++k) {
    read.precision[k] = slot.information[k] + prior.precision[k];
    read.weight[k] =
        (slot.evidence[k] + prior.precision[k] * prior.mean[k]) * (1 / read.precision[k]);
  }
  return read;
}

void learn_scalar(Slot& slot, std::uint32_t hash, const ScalarBelief& read, Step step) {
  if (!slot.owner.admits(hash)) {
    if (--slot.owner.claim != 0) return;
    slot = {};
  }
  if (slot.owner.claim == 0) step.gain *= step.first_times;
  const auto add = [&](float& sum, float more) {
    sum = add_dithered(Lanes{sum}, Lanes{more}, step.dither)[0];
  };
  for (std::size_t k = 0; k < lane_count; ++k) {
    const float forgetting = step.shrink[k] * step.floor[k] * step.floor[k];
    const float variance = 1 / read.precision[k];
    const float plain = step.shrink[k] - forgetting * (read.precision[k] * read.precision[k]);
    const float more =
        std::max(plain * (1 + step.shrink[k] * variance), slot.information[k] * -0.5F + dust);
    add(slot.evidence[k], step.gain[k] + more * (read.weight[k] + step.gain[k] * variance));
    add(slot.information[k], more);
  }
  const float gain = step.gain[lane_count];
  const float fading = step.shrink[lane_count] * (1 + step.shrink[lane_count]);
  add(slot.trace, gain + fading * (read.weight[lane_count] + gain));
  slot.owner.claim = std::min(slot.owner.claim + Owner::growth, 255);
  slot.owner.tag = Owner::tag_of(hash);
  slot.owner.used = 1;
}

void add_gain_scalar(Slot& slot, std::uint32_t hash, const Step& step) {
  const bool owns = slot.owner.claim != 0 && slot.owner.admits(hash);
  for (std::size_t k = 0; k <= lane_count; ++k) {
    float& sum = k < lane_count ? slot.evidence[k] : slot.trace;
    sum = add_dithered(Lanes{sum}, Lanes{owns ? step.gain[k] : 0}, step.dither)[0];
  }
}

TEST_CASE("the vector loops give the same bits as the scalar rules, in a crowded table") {
  constexpr std::uint32_t shift = 26;
  std::array<Slot, 64> slots{};
  std::array<Slot, 64> scalar{};
  const std::array priors = {first_prior(1), first_prior(30),
                             Prior{{3, 2, 9, 1}, {0.5F, 0, -0.25F, 0}}};
  Random random = Random::seeded(1);
  SlotLoop loop;
  float common_trace = 0;
  std::size_t used = 0;
  int surprises = 0;
  for (std::uint64_t event = 0; event < 5000; ++event) {
    std::vector<std::uint32_t> hashes(event % 8);
    std::vector<FieldNumber> fields;
    std::vector<ScalarBelief> read;
    double sum = 0;
    for (std::uint32_t& hash : hashes) {
      const auto value = static_cast<std::uint64_t>(std::pow(200, random.uniform()));
      hash = scramble(value);
      fields.push_back(value % priors.size());
      read.push_back(read_scalar(scalar[hash >> shift].seen_by(hash), priors[fields.back()]));
      sum += read.back().weight[main_lane];
    }
    const PlainFeatures features{hashes, fields.data(), priors.data(), shift, hashes.data()};
    const PlainSums sums = loop.read(slots.data(), features);
    REQUIRE(sums.weight[main_lane] == doctest::Approx(sum).epsilon(1e-5));

    // One common value turns from weak to strong and back, which surprises its slot.
    const bool strong = event / 1000 % 2 == 1 && std::ranges::count(fields, 1) > 1;
    const Target target{.label = random.uniform() < (strong ? 0.95 : 0.1)};
    Step step = Step::of(widen(sums.weight), sums.variance + 1, target, nth_dither(event))
                    .for_values(hashes.size(), common_trace);
    step.first_times = static_cast<float>(1 + event % 4);
    if (event % 3 == 0) {
      loop.add_gain(slots.data(), features, step);
      for (const std::uint32_t hash : hashes) add_gain_scalar(scalar[hash >> shift], hash, step);
    } else {
      used += loop.learn(slots.data(), features, step);
      for (std::size_t i = 0; i < hashes.size(); ++i)
        learn_scalar(scalar[hashes[i] >> shift], hashes[i], read[i], step);
      for (std::size_t i = 0; i < hashes.size(); ++i) {
        Slot& slot = scalar[hashes[i] >> shift];
        surprises += std::abs(slot.trace) > Step::surprising_trace ? 1 : 0;
        if (slot.owner.admits(hashes[i])) follow_surprise(slot, priors[fields[i]]);
      }
    }
    using Bytes = std::array<char, sizeof slots>;
    REQUIRE((std::bit_cast<Bytes>(slots) == std::bit_cast<Bytes>(scalar)));
  }
  CHECK(surprises > 0);
  CHECK(used == std::ranges::count_if(slots, &Slot::used));
}

TEST_CASE("information that keeps fading never becomes subnormal") {
  // The prior alone is more precise than the quick lane's floor allows.
  const Prior tight{.precision = {8000, 8000, 8000, 1}};
  Slot slot = slot_with(0.01, Lanes{} + 20'000, tight);
  float common_trace = 0;
  for (std::uint64_t event = 0; event < 2000; ++event) {
    const Step step = Step::of({}, Lanes{} + 0.1F, {.label = event % 2 == 0}, nth_dither(event));
    learn_slot(slot, 2, tight, step.for_values(39, common_trace));
  }
  CHECK(slot.information[quick_lane] < 1e-9F);
  CHECK(std::isnormal(slot.information[quick_lane]));
}

}  // namespace
}  // namespace clickodds
