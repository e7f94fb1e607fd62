#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"

namespace clickodds {

template <class Words>
constexpr bool is_among(std::string_view word, const Words& words) {
  return std::ranges::any_of(words, [&](std::string_view other) { return same_word(word, other); });
}

/// How R, Weka, databases and spreadsheets write a number that is not there.
inline bool means_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 8> words = {"NA",   "N/A",  "#N/A", "?",
                                                     "null", "None", "\\N",  "NaN"};
  return is_among(cell, words);
}

/// The runs of ASCII letters, split also where a capital follows a small letter.
inline std::vector<std::string_view> words_of(std::string_view text) {
  const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::vector<std::string_view> words;
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* const end =
        std::find_if_not(std::find_if_not(at, text.end(), is_capital), text.end(), is_small);
    if (end != at) words.emplace_back(at, end);
    at = std::max(end, at + 1);
  }
  return words;
}

/// The first of the names, for a message.
template <class Names>
std::string list_some(const Names& names) {
  constexpr std::size_t most = 24;
  std::string list;
  std::size_t count = 0;
  for (const std::string_view name : names) {
    if (count++ == most) return list + ", ...";
    list += (count > 1 ? ", " : "") + excerpt(name);
  }
  return list;
}

}  // namespace clickodds
