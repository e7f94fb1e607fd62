#include "proto/events/members.hpp"

#include <algorithm>
#include <bit>

#include "proto/events/scan.hpp"

namespace clickodds {
namespace {

void skip_json_space(std::string_view& text) {
  while (!text.empty() && static_cast<unsigned char>(text.front()) <= ' ') text.remove_prefix(1);
}

/// Takes that character, and the space after it, off the start of the text.
bool take_punctuation(std::string_view& text, char mark) {
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  skip_json_space(text);
  return true;
}

std::string_view take_token(std::string_view& text, std::size_t size) {
  const std::string_view token = text.substr(0, size);
  text.remove_prefix(size);
  skip_json_space(text);
  return token;
}

}  // namespace

bool MemberSplitter::split(Padded json) {
  members_.clear();
  has_escapes_ = false;
  std::string_view rest = json.text;
  skip_json_space(rest);
  if (!take_punctuation(rest, '{')) return false;
  while (rest.starts_with('"')) {
    Member& member = members_.emplace_back();
    member.key = take_token(rest, quoted_size(rest));
    if (!take_punctuation(rest, ':')) return false;
    member.value = take_token(rest, value_size(rest));
    if (member.value.empty()) return false;
    if (!take_punctuation(rest, ',')) break;
  }
  return take_punctuation(rest, '}') && rest.empty();
}

inline std::size_t MemberSplitter::quoted_size(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '"') return at + 1;
    if (text[at] != '\\') continue;
    has_escapes_ = true;
    ++at;
  }
  return 0;
}

inline std::size_t MemberSplitter::value_size(std::string_view text) {
  if (text.starts_with('"')) return quoted_size(text);
  // If only two braces close, the first is that of this value, as is usual for the features.
  if (text.starts_with('{') && text.find('}') == text.size() - 2) return text.size() - 1;
  if (text.starts_with('{')) return nested_size(text, '{', '}');
  if (text.starts_with('[')) return nested_size(text, '[', ']');
  const auto ends_it = [](unsigned char c) { return c == ',' || c == '}' || c <= ' '; };
  return std::ranges::find_if(text, ends_it) - text.begin();
}

/// A bracket is inside a string if an odd number of quotes, less the escaped ones, come before it.
std::size_t MemberSplitter::nested_size(std::string_view text, char open, char close) {
  // Marking all that is left for each of many short values would take the square of their number.
  for (std::size_t reach = 1024;; reach *= 2) {
    const Padded part{text.substr(0, reach)};
    const Marks quotes = find_marks(part, {{'"', '"', '"'}}, quotes_);
    const Marks brackets = find_marks(part, {{open, close, '\\'}}, brackets_);
    std::uint64_t passed = 0;  // Its parity is that of the quotes before `word`.
    std::size_t word = 0;
    int depth = 0;
    for (std::size_t at = 0; (at += brackets.distance(at)) < part.text.size(); ++at) {
      if (text[at] == '\\') {
        if (text.substr(++at).starts_with('"')) passed ^= 1;
        continue;
      }
      while (word < at / 64) passed ^= quotes.words[word++];
      const std::uint64_t before = quotes.words[word] & ((std::uint64_t{1} << at % 64) - 1);
      if (std::popcount(passed ^ before) % 2 != 0) continue;
      depth += text[at] == open ? 1 : -1;
      if (depth == 0) return at + 1;
    }
    if (reach >= text.size()) return 0;
  }
}

}  // namespace clickodds
