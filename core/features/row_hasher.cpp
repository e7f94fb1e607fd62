#include "core/features/row_hasher.hpp"

#include <array>
#include <bit>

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

RowHasher::Left hash_row(RowHasher::Values values, const std::uint64_t* seeds, std::uint64_t* keys,
                         std::uint64_t* sizes, std::uint32_t* hashes, std::uint32_t* left) {
  const Words d;
  const hn::FixedTag<std::uint8_t, sizeof *keys> bytes;
  for (std::size_t i = 0; i < values.size; ++i) {
    const std::string_view value = values[i];
    // A load from null takes very long, even if its mask is empty.
    const auto address = reinterpret_cast<std::uintptr_t>(value.data());
    const auto* const text = reinterpret_cast<const std::uint8_t*>(  // NOLINT(*-no-int-to-ptr)
        address | (reinterpret_cast<std::uintptr_t>(seeds) & -std::uintptr_t{address == 0}));
    hn::StoreU(hn::MaskedLoad(hn::FirstN(bytes, value.size() % 256), bytes, text), bytes,
               reinterpret_cast<std::uint8_t*>(keys + i));
    sizes[i] = value.size();
  }
  hn::StoreU(all(1), d, sizes + values.size);  // Past the end lie values that are plain.
  hn::StoreU(all('a'), d, keys + values.size);

  std::uint32_t* end = left;
  bool has_empty = false;
  for (std::size_t i = 0; i < values.size; i += hn::Lanes(d)) {
    const Vector text = hn::LoadU(d, keys + i);
    const Vector size = hn::LoadU(d, sizes + i);
    const Vector key = hash_words(text, size, hn::LoadU(d, seeds + i));
    hn::StoreU(key, d, keys + i);
    const hn::Rebind<std::uint32_t, Words> halves;
    hn::StoreU(hn::TruncateTo(halves, hn::ShiftRight<32>(key)), halves, hashes + i);

    has_empty |= !hn::AllFalse(d, size == all(0));
    std::uint8_t others = 0;
    hn::StoreMaskBits(d, hn::Or(size > all(8), look_odd(text, size)), &others);
    for (; others != 0; others &= others - 1) *end++ = i + std::countr_zero(others);
  }
  return {{left, end}, has_empty};
}

#else

RowHasher::Left hash_row(RowHasher::Values values, const std::uint64_t* seeds, std::uint64_t* keys,
                         std::uint64_t* /*sizes*/, std::uint32_t* hashes, std::uint32_t* left) {
  std::uint32_t* end = left;
  bool has_empty = false;
  for (std::size_t i = 0; i < values.size; ++i) {
    has_empty |= values[i].empty();
    if (looks_odd(values[i])) [[unlikely]] {
      *end++ = i;
    } else {
      keys[i] = hash_text(values[i], seeds[i]);
      hashes[i] = keys[i] >> 32;
    }
  }
  return {{left, end}, has_empty};
}

#endif

}  // namespace clickodds::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clickodds {

HWY_EXPORT(hash_row);

RowHasher::Left RowHasher::hash(Values values, const std::uint64_t* seeds, std::uint32_t* hashes) {
  if (keys_.size() < values.size + overrun) {
    keys_.resize(values.size + overrun);
    sizes_.resize(keys_.size());
    left_.resize(keys_.size());
  }
  return HWY_DYNAMIC_DISPATCH(hash_row)(values, seeds, keys_.data(), sizes_.data(), hashes,
                                        left_.data());
}

}  // namespace clickodds
#endif
