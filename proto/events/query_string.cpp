#include "proto/events/query_string.hpp"

#include <charconv>
#include <cstdint>

#include "core/base/text.hpp"
#include "proto/events/values.hpp"

// Boost.URL refuses characters that clients send unescaped, such as [, | and accented letters, and
// takes half as long again.

namespace clickodds {
namespace {

/// Appends the decoded form to `text`, and makes `part` a view of that.
Verdict percent_decode(std::string_view& part, std::string& text) {
  const std::size_t begin = text.size();
  for (std::size_t i = 0; i < part.size(); ++i) {
    if (part[i] != '%') {
      text += part[i] == '+' ? ' ' : part[i];
      continue;
    }
    const std::string_view digits = part.substr(i + 1, 2);
    std::uint8_t byte = 0;
    const auto end = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr;
    if (end - digits.data() != 2) {
      return reject(Cause::syntax, "a % in {} is not followed by two hex digits", excerpt(part));
    }
    text += static_cast<char>(byte);
    i += 2;
  }
  part = std::string_view(text).substr(begin);
  return is_utf8(part) ? Verdict{} : invalid_utf8();
}

}  // namespace

Verdict decode_query_string(std::string_view query, std::string& text, std::vector<Term>& terms) {
  terms.clear();
  text.clear();
  text.reserve(query.size());  // Decoding only shortens, so the views stay good.
  while (!query.empty()) {
    const std::string_view pair = query.substr(0, query.find('&'));
    query.remove_prefix(std::min(pair.size() + 1, query.size()));
    if (pair.empty()) continue;
    const std::size_t equals = pair.find('=');
    if (equals == pair.npos) return reject(Cause::syntax, "{} has no = and value", excerpt(pair));
    std::string_view name = pair.substr(0, equals);
    std::string_view value = pair.substr(equals + 1);
    if (auto rejection = percent_decode(name, text)) return rejection;
    if (auto rejection = percent_decode(value, text)) return rejection;
    terms.push_back(Term::category(name, value));
  }
  return {};
}

}  // namespace clickodds
