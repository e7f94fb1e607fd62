#pragma once

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace clickodds {

/// Why a line or a query was refused. Files store counts in this order, so only append.
enum class Cause : std::uint8_t { syntax, encoding, label, weight, upstream_r, value, limit, join };

inline constexpr std::array<std::string_view, 8> cause_names = {
    "syntax", "encoding", "label", "weight", "upstream_r", "value", "limit", "join"};

struct Rejection {
  Cause cause = Cause::syntax;
  std::string message;
};

/// Empty when the input was accepted. Bad input is ordinary, so it is returned and not thrown.
using Verdict = std::optional<Rejection>;

template <class... Args>
[[gnu::cold]] Verdict reject(Cause cause, fmt::format_string<Args...> format, Args&&... args) {
  return Rejection{cause, fmt::format(format, std::forward<Args>(args)...)};
}

}  // namespace clickodds
