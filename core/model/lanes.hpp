#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

namespace clickodds {

/// The model is a blend of three logistic models, the lanes, which learn side by side.
inline constexpr std::size_t lane_count = 3;
/// It learns how much each field's values differ, and follows a value that changes by itself.
inline constexpr std::size_t main_lane = 0;
/// It expects every weight to keep changing.
inline constexpr std::size_t quick_lane = 1;
/// It expects small weights that stay as they are.
inline constexpr std::size_t weak_lane = 2;

/// A number for each lane, and a spare one. The compiler turns arithmetic on it into SSE2 or NEON.
using Lanes = float __attribute__((vector_size(16)));
using LaneBits = std::int32_t __attribute__((vector_size(sizeof(Lanes))));
using LaneSums = std::array<double, lane_count>;

inline LaneSums widen(Lanes lanes) {
  return {lanes[0], lanes[1], lanes[2]};
}

inline Lanes narrow(const LaneSums& sums) {
  return Lanes{static_cast<float>(sums[0]), static_cast<float>(sums[1]),
               static_cast<float>(sums[2])};
}

inline Lanes without_spare(Lanes lanes) {
  return std::bit_cast<Lanes>(std::bit_cast<LaneBits>(lanes) & LaneBits{~0, ~0, ~0, 0});
}

inline void add_scaled(LaneSums& sums, Lanes w, double x) {
  for (std::size_t k = 0; k < lane_count; ++k) sums[k] += w[k] * x;
}

/// Where a number that fades towards 0 stops. It is too small to change any p. Left alone, the
/// number would become subnormal for good, and many processors take far longer to multiply those.
inline constexpr float dust = 1e-12F;

inline float without_dust(float x) {
  return std::abs(x) < dust ? 0 : x;
}

inline bool is_finite(Lanes lanes) {
  const Lanes zeros = lanes * 0;  // NaN where a lane is infinite or NaN.
  return zeros[0] + zeros[1] + zeros[2] + zeros[3] == 0;
}

inline Lanes clamp_lanes(Lanes x, float low, float high) {
  x = x > low ? x : low;
  return x < high ? x : high;
}

/// e^x for |x| up to 80, within 3 parts in 10^7: 2^n e^r, with Taylor's series for e^r. Unlike
/// Highway's, it gives the same bits on every processor.
inline Lanes exp_lanes(Lanes x) {
  constexpr float rounder = 0x1.8p23F;  // Adding it leaves the nearest integer in the lowest bits.
  constexpr float ln2_head = 0.693359375F;  // So short that its product with n is exact.
  constexpr auto ln2_tail = static_cast<float>(std::numbers::ln2 - ln2_head);
  const Lanes rounded = x * std::numbers::log2e_v<float> + rounder;
  const Lanes n = rounded - rounder;
  const Lanes r = x - n * ln2_head - n * ln2_tail;
  const Lanes r2 = r * r;
  const Lanes rest =
      (1 / 2.0F + 1 / 6.0F * r) + r2 * (1 / 24.0F + 1 / 120.0F * r + 1 / 720.0F * r2);
  using Bits = std::uint32_t __attribute__((vector_size(sizeof(Lanes))));
  return std::bit_cast<Lanes>(std::bit_cast<Bits>(1 + (r + r2 * rest)) +
                              (std::bit_cast<Bits>(rounded) << 23));
}

/// `sum + step`, rounded at random when `dither` is uniform on (-2^-24, 2^-24). With rare clicks a
/// non-click's step is smaller than a float's last digit. Rounding to nearest would drop all such
/// steps but keep the clicks', and the weight would creep upwards; this way they count on average.
inline Lanes add_dithered(Lanes sum, Lanes step, float dither) {
  constexpr std::int32_t exponent = 0x7f800000;
  const auto power_of_two = std::bit_cast<Lanes>(std::bit_cast<LaneBits>(sum) & exponent);
  return sum + (step + power_of_two * dither);
}

/// The dither for the nth update: a Weyl sequence, which covers its range evenly.
inline float nth_dither(std::uint64_t n) {
  return static_cast<float>(static_cast<std::int32_t>(n * 0x9e3779b9)) * 0x1.fffp-56F;
}

}  // namespace clickodds
