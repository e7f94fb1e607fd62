#include "server/reports/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace clickodds {
namespace {

std::size_t code_points(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string aligned_text(const TextRows& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], code_points(row[i]));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - code_points(row[i]), ' ');
      text += i == 0 ? row[i] + padding : "  " + padding + row[i];
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string fixed_text(double number, int decimals) {
  return std::isnan(number) ? "-" : fmt::format("{:.{}f}", number, decimals);
}

std::string count_text(double count) {
  std::string text = fixed_text(count, 0);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string percent_text(double p) {
  if (!(p > 0)) return p == 0 ? "0%" : "-";
  return fixed_text(100 * p, std::max(0, static_cast<int>(-std::floor(std::log10(p))))) + '%';
}

}  // namespace clickodds
