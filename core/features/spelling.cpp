#include "core/features/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

namespace clickodds {
namespace {

/// Levenshtein's distance, in any letter case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced = diagonal + (lower(c) == lower(b[j]) ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({replaced, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string_view nearest_name(std::string_view name, const NameSet& names) {
  constexpr std::size_t compared = 64;
  // Vowpal Wabbit knows a namespace by its first letter, and a nested key is easily taken for the
  // whole name of its field.
  const auto distance = [&](std::string_view other) {
    const bool holds_it = other.starts_with(name) ||
                          (other.ends_with(name) && other[other.size() - name.size() - 1] == '.');
    return std::pair(!holds_it, edit_distance(name.substr(0, compared), other.substr(0, compared)));
  };
  const auto nearest = std::ranges::min_element(names, {}, distance);
  return nearest == names.end() ? std::string_view() : *nearest;
}

}  // namespace clickodds
