#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace clickodds {

/// Text that a decoder expects at some place. Most is short, and takes two masked comparisons.
class Literal {
 public:
  /// The text must last as long.
  explicit Literal(std::string_view text = {}) : text_(text) {
    const std::size_t size = text.copy(reinterpret_cast<char*>(start_.data()), sizeof start_);
    std::memset(mask_.data(), 0xFF, size);
  }

  [[nodiscard]] std::size_t size() const { return text_.size(); }

  /// The line must be Padded. A short literal may seem to be there by running into the padding.
  [[nodiscard]] bool is_at(std::string_view line, std::size_t at) const {
    if (text_.size() > sizeof start_) [[unlikely]]
      return line.substr(at).starts_with(text_);
    std::array<std::uint64_t, 2> found{};
    std::memcpy(found.data(), line.data() + at, sizeof found);
    if ((found[0] & mask_[0]) != start_[0]) [[unlikely]]
      return false;
    return (found[1] & mask_[1]) == start_[1];
  }

 private:
  std::string_view text_;
  std::array<std::uint64_t, 2> start_{};
  std::array<std::uint64_t, 2> mask_{};
};

}  // namespace clickodds
