#include "core/features/printed_list.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "core/base/text.hpp"

namespace clickodds {
namespace {

/// Appends what follows a backslash, and removes that from `rest`.
void append_escape(std::string& out, std::string_view& rest) {
  const char letter = rest[0];
  rest.remove_prefix(1);
  const std::size_t size = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  const std::string_view hex = rest.substr(0, size);
  utf8proc_int32_t c = -1;
  const char* const end = std::from_chars(hex.data(), hex.data() + hex.size(), c, 16).ptr;
  if (end == hex.data() + size && utf8proc_codepoint_valid(c)) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(c, bytes.data()));
    rest.remove_prefix(size);
  } else {
    out += letter == 'n' ? '\n' : letter == 't' ? '\t' : letter == 'r' ? '\r' : letter;
  }
}

/// `rest` starts with a quote. Nothing if that is never closed.
std::optional<std::string_view> take_quoted(std::string_view& rest, TextStore& store) {
  const std::array stops = {rest[0], '\\'};
  rest.remove_prefix(1);
  for (std::string* unescaped = nullptr;;) {
    const std::size_t stop = rest.find_first_of(stops.data(), 0, stops.size());
    if (stop == rest.npos) return {};
    const std::string_view part = rest.substr(0, stop);
    const bool closed = rest[stop] != '\\';
    rest.remove_prefix(stop + 1);
    if (closed) return unescaped == nullptr ? part : std::string_view(unescaped->append(part));
    if (rest.empty()) return {};
    if (unescaped == nullptr) unescaped = &store.add();
    append_escape(unescaped->append(part), rest);
  }
}

std::string_view take_until(std::string_view& rest, std::string_view stops) {
  const std::string_view part = rest.substr(0, rest.find_first_of(stops));
  rest.remove_prefix(part.size());
  return trimmed(part);
}

constexpr std::string_view list_spaces = " \t\r\n";

/// NumPy has only spaces between numbers and truth values, and DuckDB's `[new york]` is one item.
bool is_bare_array(std::string_view rest) {
  while (!(rest = trimmed(rest)).empty()) {
    const std::string_view word = take_until(rest, list_spaces);
    if (word != "True" && word != "False" && word != "None" && !parse_number(word)) return false;
  }
  return true;
}

/// Removes the start of `np.int64(3)`, as a list of NumPy's scalars has them.
bool take_numpy_type(std::string_view& rest) {
  constexpr std::size_t longest = 16;
  const std::size_t open = rest.substr(0, longest).find('(');
  if (!rest.starts_with("np.") || open == rest.npos) return false;
  rest.remove_prefix(open + 1);
  return !rest.empty();
}

}  // namespace

bool read_printed_list(std::string_view text, TextStore& store,
                       std::vector<std::string_view>& items) {
  const bool braces = text.starts_with('{') && text.ends_with('}');
  if (!braces && !(text.starts_with('[') && text.ends_with(']'))) return false;
  std::string_view rest = text.substr(1, text.size() - 2);
  const std::string_view ends_item = !braces && is_bare_array(rest) ? list_spaces : ",";
  // A record, a map or a list of lists stays one value.
  const std::string_view never_bare = braces ? "{}\" " : "[]{}";
  constexpr auto nulls = std::to_array<std::string_view>({"NULL", "null", "None", "nan", "<NA>"});

  while (!(rest = trimmed(rest)).empty()) {
    const bool typed = take_numpy_type(rest);
    if (rest[0] == '"' || (rest[0] == '\'' && !braces)) {
      const auto item = take_quoted(rest, store);
      if (!item) return false;
      items.push_back(*item);
    } else {
      const std::string_view item = take_until(rest, typed ? ")" : ends_item);
      if (item.find_first_of(never_bare) != item.npos) return false;
      if (std::ranges::count(nulls, item) == 0) items.push_back(item);
    }
    if (typed && rest.starts_with(')')) rest.remove_prefix(1);
    if (!rest.empty() && rest[0] != ',' && !is_space(rest[0])) return false;
    if (rest = trimmed(rest); rest.starts_with(',')) rest.remove_prefix(1);
  }
  return true;
}

}  // namespace clickodds
