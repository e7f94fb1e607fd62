#include "proto/events/scan.hpp"

// Highway includes this file once more for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "proto/events/scan.cpp"
#include <hwy/foreach_target.h>
// This must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace clickodds::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::CappedTag<std::int8_t, Padded::padding>;

HWY_INLINE hn::Mask<Bytes> members(const char* text, const CharSet& set) {
  const Bytes d;
  const auto bytes = hn::LoadU(d, reinterpret_cast<const std::int8_t*>(text));
  auto found = hn::Lt(bytes, hn::Set(d, set.below));
  for (const char c : set.named) found = hn::Or(found, hn::Eq(bytes, hn::Set(d, c)));
  return found;
}

bool vector_has_any(std::string_view text, const CharSet& set) {
  const Bytes d;
  const std::size_t rest = text.size() % hn::Lanes(d);
  const char* const last = text.data() + text.size() - rest;
  auto found = hn::And(members(last, set), hn::FirstN(d, rest));
  for (const char* at = text.data(); at != last; at += hn::Lanes(d)) {
    found = hn::Or(found, members(at, set));
  }
  return !hn::AllFalse(d, found);
}

/// Writes whole words, so the last may have bits for the padding.
void vector_mark(std::string_view text, const CharSet& set, std::uint64_t* HWY_RESTRICT words) {
  const Bytes d;
  for (std::size_t base = 0; base < text.size(); base += 64) {
    std::uint64_t word = 0;
    for (std::size_t i = 0; i < 64; i += hn::Lanes(d)) {
      std::uint64_t bits = 0;
      hn::StoreMaskBits(d, members(text.data() + base + i, set),
                        reinterpret_cast<std::uint8_t*>(&bits));
      word |= bits << i;
    }
    *words++ = word;
  }
}

}  // namespace clickodds::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clickodds {

HWY_EXPORT(vector_has_any);
HWY_EXPORT(vector_mark);

bool has_any(Padded text, const CharSet& set) {
  return HWY_DYNAMIC_DISPATCH(vector_has_any)(text.text, set);
}

Marks find_marks(Padded text, const CharSet& set, std::vector<std::uint64_t>& store) {
  constexpr std::uint64_t all = ~std::uint64_t{0};
  const std::size_t last = text.text.size() / 64;
  if (store.size() < last + 3) store.resize(last + 3);
  HWY_DYNAMIC_DISPATCH(vector_mark)(text.text, set, store.data());
  store[last] |= all << text.text.size() % 64;
  store[last + 1] = store[last + 2] = all;
  return {store.data()};
}

}  // namespace clickodds
#endif
