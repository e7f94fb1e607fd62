#include "core/features/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

namespace clickodds {
namespace {

constexpr int lowest_octave = -32;
constexpr int bucket_count = 2 * (64 - lowest_octave);

double bucket_edge(int bucket) {
  if (bucket == 0) return 0;
  if (bucket == bucket_count) return INFINITY;
  return std::ldexp(bucket % 2 == 0 ? 1 : 1.5, lowest_octave + bucket / 2);
}

struct BucketNames {
  std::array<std::string, bucket_count> positive;
  std::array<std::string, bucket_count> negative;

  BucketNames() {
    for (int i = 0; i < bucket_count; ++i) {
      const double low = bucket_edge(i);
      const double high = bucket_edge(i + 1);
      positive[i] = fmt::format("[{:.10g},{:.10g})", low, high);
      negative[i] = fmt::format("(-{:.10g},-{:.10g}]", high, low);
    }
  }
};

}  // namespace

std::string_view strip_zero_fraction(std::string_view value) {
  const std::string_view whole = value.substr(0, value.size() - 2);
  const std::string_view digits = whole.substr(whole.starts_with('-') ? 1 : 0);
  const bool is_whole = !digits.empty() && digits.find_first_not_of("0123456789") == digits.npos;
  return is_whole ? whole : value;
}

std::string_view bucket_name(double x) {
  static const BucketNames names;
  if (x == 0) return "0";
  // A double's exponent and first mantissa bit, read together, count half-octaves.
  const int half_octaves = static_cast<int>(std::bit_cast<std::uint64_t>(std::abs(x)) >> 51);
  const int bucket = std::clamp(half_octaves - 2 * (1023 + lowest_octave), 0, bucket_count - 1);
  return x > 0 ? names.positive[bucket] : names.negative[bucket];
}

}  // namespace clickodds
