#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace clickodds {

/// 64 bytes of text, to be asked where a character is. Bit i of an answer is about byte i.
/// This is the plain version, for any processor.
class PlainBlock {
 public:
  static constexpr std::size_t size = 64;

  explicit PlainBlock(const char* text) : text_(text) {}

  template <char... wanted>
  [[nodiscard]] std::uint64_t find() const {
    return where([](char c) { return ((c == wanted) || ...); });
  }

 private:
  template <class Test>
  [[nodiscard]] std::uint64_t where(Test test) const {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < size; ++i) bits |= std::uint64_t{test(text_[i])} << i;
    return bits;
  }

  const char* text_;
};

#ifdef __SSE2__
/// The same with SSE2, which every x86-64 has.
class Block {
 public:
  static constexpr std::size_t size = 64;

  explicit Block(const char* text) : text_(reinterpret_cast<const __m128i*>(text)) {}

  template <char... wanted>
  [[nodiscard]] std::uint64_t find() const {
    return where([](__m128i c) { return (_mm_cmpeq_epi8(c, _mm_set1_epi8(wanted)) | ...); });
  }

 private:
  template <class Test>
  [[nodiscard]] std::uint64_t where(Test test) const {
    const auto part = [&](int i) {
      return static_cast<std::uint64_t>(_mm_movemask_epi8(test(_mm_loadu_si128(text_ + i))));
    };
    return part(0) | part(1) << 16 | part(2) << 32 | part(3) << 48;
  }

  const __m128i* text_;
};
#else
using Block = PlainBlock;
#endif

/// The bits of a block that lie within text that has `rest` bytes left.
constexpr std::uint64_t bits_within(std::size_t rest) {
  return rest >= Block::size ? ~std::uint64_t{0} : (std::uint64_t{1} << rest) - 1;
}

}  // namespace clickodds
