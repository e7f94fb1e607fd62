#include "core/features/row_hasher.hpp"

#include <algorithm>
#include <array>

#include "core/base/hash.hpp"
#include "core/features/speller.hpp"

// Highway includes this file once more for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/features/row_hasher.cpp"
#include <hwy/foreach_target.h>
// This must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace clickodds::HWY_NAMESPACE {

// AVX-512 can load a value without reading past its end, and multiply eight 64-bit numbers at once.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::FixedTag<std::uint64_t, RowHasher::overrun>;
using Vector = hn::Vec<Words>;

HWY_INLINE Vector all(std::uint64_t x) {
  return hn::Set(Words(), x);
}

/// XXH3 of texts of 1 to 8 bytes, as its specification gives it for the default secret. Its rules
/// for 1 to 3 bytes and for 4 to 8 differ in how they begin, and then only in their constants.
HWY_INLINE Vector hash_words(Vector text, Vector size, Vector seed) {
  const Vector bits = hn::ShiftLeft<3>(size);
  const auto byte_at = [&](Vector bit) { return (text >> bit) & all(0xff); };
  Vector tiny = byte_at(bits - all(8)) | hn::ShiftLeft<8>(size) |
                hn::ShiftLeft<16>(text & all(0xff)) |
                hn::ShiftLeft<24>(byte_at(hn::ShiftLeft<2>(size) & all(8)));
  tiny ^= seed + all(0x87275a9b);
  tiny ^= hn::ShiftRight<33>(tiny);

  alignas(16) static constexpr std::array<std::uint64_t, 2> low_half_reversed = {
      0x0001020380808080, 0x08090a0b80808080};
  seed ^= hn::TableLookupBytesOr0(seed, hn::LoadDup128(Words(), low_half_reversed.data()));
  Vector small = hn::ShiftLeft<32>(text) | text >> (bits - all(32));
  small ^= all(0xc73ab174c5ecd5a2) - seed;
  small ^= hn::RotateRight<15>(small) ^ hn::RotateRight<40>(small);

  const auto is_tiny = size < all(4);
  const auto either = [&](std::uint64_t a, std::uint64_t b) {
    return hn::IfThenElse(is_tiny, all(a), all(b));
  };
  Vector h = hn::IfThenElse(is_tiny, tiny, small) * either(0xc2b2ae3d27d4eb4f, 0x9fb21c651e98df25);
  h ^= (h >> either(29, 35)) + hn::IfThenZeroElse(is_tiny, size);
  h *= either(0x165667b19e3779f9, 0x9fb21c651e98df25);
  return h ^ h >> either(32, 28);
}

/// `looks_odd`, for texts of up to 8 bytes.
HWY_INLINE hn::Mask<Words> look_odd(Vector text, Vector size) {
  const Vector lower = (text | all(0x20202020)) & all(0xffffffff);
  const Vector first = lower & all(0xff);
  const Vector marks = hn::AndNot(text | hn::ShiftRight<2>(text), hn::ShiftRight<1>(text));
  const auto has_exponent = hn::And(size < all(5), (lower & all(0xff00)) == all('e' << 8));
  const auto number_or_time =
      hn::And((text & all(0xff)) < all('9' + 1),
              hn::Or((marks & all(0x1010101010101010)) != all(0), has_exponent));
  const auto boolean = hn::Or(lower == all(0x65757274), lower == all(0x736c6166));
  const auto bracket_or_backslash = first - all('{') < all(2);
  return hn::Or(hn::Or(number_or_time, boolean),
                hn::Or(bracket_or_backslash, (text & all(0x8080808080808080)) != all(0)));
}

std::uint32_t* hash_row(std::span<const Term> terms, const std::uint64_t* seeds,
                        std::uint64_t* keys, std::uint64_t* sizes, std::uint32_t* hashes,
                        float* values, std::uint32_t* left) {
  const Words d;
  const hn::Rebind<std::uint32_t, Words> halves;
  const hn::FixedTag<std::uint8_t, sizeof *keys> bytes;
  // A load from null takes very long, even if its mask is empty.
  const char* const somewhere = reinterpret_cast<const char*>(seeds);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::string_view value = terms[i].value;
    const char* const text = value.data() == nullptr ? somewhere : value.data();
    hn::StoreU(hn::MaskedLoad(hn::FirstN(bytes, value.size() % 256), bytes,
                              reinterpret_cast<const std::uint8_t*>(text)),
               bytes, reinterpret_cast<std::uint8_t*>(keys + i));
    sizes[i] = value.size();
    values[i] = terms[i].x;
  }

  // Short loops, so that the processor can work on several turns at once.
  for (std::size_t i = 0; i < terms.size(); i += hn::Lanes(d)) {
    const hn::Rebind<float, Words> floats;
    const Vector size = hn::LoadU(d, sizes + i);
    const auto is_other = hn::Or(size - all(1) > all(7), look_odd(hn::LoadU(d, keys + i), size));
    const auto lacks_seed = hn::LoadU(d, seeds + i) == all(RowHasher::no_seed);
    const auto has_amount = hn::LoadU(floats, values + i) != hn::Set(floats, 1);
    const auto of_terms = hn::FirstN(halves, std::min(terms.size() - i, hn::Lanes(d)));
    const hn::Mask<decltype(halves)> is_left{static_cast<std::uint8_t>(
        (hn::Or(is_other, lacks_seed).raw | has_amount.raw) & of_terms.raw)};
    hn::StoreU(hn::Compress(hn::Iota(halves, 0) + hn::Set(halves, i), is_left), halves, left);
    left += hn::CountTrue(halves, is_left);
  }
  for (std::size_t i = 0; i < terms.size(); i += hn::Lanes(d)) {
    const Vector key =
        hash_words(hn::LoadU(d, keys + i), hn::LoadU(d, sizes + i), hn::LoadU(d, seeds + i));
    hn::StoreU(key, d, keys + i);
    hn::StoreU(hn::TruncateTo(halves, hn::ShiftRight<32>(key)), halves, hashes + i);
  }
  return left;
}

#else

std::uint32_t* hash_row(std::span<const Term> terms, const std::uint64_t* seeds,
                        std::uint64_t* keys, std::uint64_t* /*sizes*/, std::uint32_t* hashes,
                        float* values, std::uint32_t* left) {
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::string_view value = terms[i].value;
    values[i] = terms[i].x;
    if (seeds[i] == RowHasher::no_seed || values[i] != 1 || value.empty() || looks_odd(value))
        [[unlikely]] {
      *left++ = i;
    } else {
      keys[i] = hash_text(value, seeds[i]);
      hashes[i] = keys[i] >> 32;
    }
  }
  return left;
}

#endif

}  // namespace clickodds::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clickodds {

HWY_EXPORT(hash_row);

std::span<const std::uint32_t> RowHasher::hash(std::span<const Term> terms,
                                               const std::uint64_t* seeds, std::uint32_t* hashes,
                                               float* values) {
  if (keys_.size() < terms.size() + overrun) {
    keys_.resize(terms.size() + overrun);
    sizes_.resize(keys_.size());
    left_.resize(keys_.size());
  }
  return {left_.data(), HWY_DYNAMIC_DISPATCH(hash_row)(terms, seeds, keys_.data(), sizes_.data(),
                                                       hashes, values, left_.data())};
}

}  // namespace clickodds
#endif
