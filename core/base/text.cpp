#include "core/base/text.hpp"

#include <fmt/ranges.h>

#include <charconv>
#include <cstdlib>

namespace clickodds {

bool parse_number(std::string_view text, double& number) {
  constexpr std::size_t exact_digits = 15;
  if (!text.empty() && text.size() <= exact_digits) {  // Most are counts, which need no rounding.
    std::uint64_t count = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
    number = static_cast<double>(count);
    if (end == text.end()) return true;
  }
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (end != last || error == std::errc::invalid_argument) return false;
  // from_chars does not say whether the number was too large or too small; strtod does.
  if (error == std::errc::result_out_of_range)
    number = std::strtod(std::string(text).c_str(), nullptr);
  return true;
}

std::string excerpt(std::string_view text, std::size_t longest) {
  const std::string quoted = fmt::format("{:?}", text.substr(0, longest));
  return quoted.substr(1, quoted.size() - 2) + (text.size() > longest ? "..." : "");
}

}  // namespace clickodds
