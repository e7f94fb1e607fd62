#include "core/aggregates/gibbs.hpp"

#include <array>
#include <numeric>
#include <span>

// Highway includes this file once more for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/aggregates/gibbs.cpp"
#include <hwy/foreach_target.h>
// These must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace clickodds::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Draws an index in proportion to `weights`, which become their running sums. It has no branch
/// on the draw, which could not be predicted.
HWY_INLINE ValueIndex draw_index(std::span<float> weights, float uniform) {
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  const float threshold = uniform * weights.back();
  std::size_t index = 0;
  for (const float sum : weights.first(weights.size() - 1)) index += sum <= threshold ? 1 : 0;
  return static_cast<ValueIndex>(index);
}

/// One stage at a time over all chains, so that the processor overlaps their long latencies.
void vector_gibbs_step(const Conditional& conditional, ChainBlock& chains) {
  const hn::CappedTag<float, Conditional::lanes> d;
  const std::size_t values = conditional.values();
  const std::size_t width = hwy::RoundUpTo(values, hn::Lanes(d));
  HWY_ALIGN std::array<float, ChainBlock::size * max_gibbs_values> scratch;  // NOLINT(*-init)
  const auto weights = [&](std::size_t m) { return &scratch[m * width]; };

  for (std::size_t m = 0; m < ChainBlock::size; ++m) {
    const std::size_t y = chains.y[m];
    for (std::size_t a = 0; a < width; a += hn::Lanes(d)) {
      auto sum = hn::Load(d, conditional.own_row(y) + a);
      for (const Conditional::Link& link : conditional.links()) {
        sum =
            hn::Add(sum, hn::Load(d, conditional.row(link, chains.x[link.other_field][m], y) + a));
      }
      hn::Store(sum, d, weights(m) + a);
    }
  }
  for (std::size_t m = 0; m < ChainBlock::size; ++m) {
    auto largest = hn::Load(d, weights(m));
    for (std::size_t a = hn::Lanes(d); a < width; a += hn::Lanes(d)) {
      largest = hn::Max(largest, hn::Load(d, weights(m) + a));
    }
    largest = hn::MaxOfLanes(d, largest);
    for (std::size_t a = 0; a < width; a += hn::Lanes(d)) {
      // The floor keeps clear of subnormal numbers, which are slow.
      const auto relative = hn::Max(hn::Sub(hn::Load(d, weights(m) + a), largest), hn::Set(d, -60));
      hn::Store(hn::Exp(d, relative), d, weights(m) + a);
    }
  }
  for (std::size_t m = 0; m < ChainBlock::size; ++m) {
    chains.x[conditional.field()][m] = draw_index({weights(m), values}, chains.uniform());
  }
}

}  // namespace clickodds::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clickodds {

HWY_EXPORT(vector_gibbs_step);

void gibbs_step(const Conditional& conditional, ChainBlock& chains) {
  HWY_DYNAMIC_DISPATCH(vector_gibbs_step)(conditional, chains);
}

}  // namespace clickodds
#endif
