#include "proto/events/text_decoder.hpp"

#include <algorithm>
#include <utility>

#include "core/base/cloned.hpp"
#include "core/base/text.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

constexpr std::string_view blanks = " \t";
/// What no plain word has: also blanks, controls, and what is not ASCII.
constexpr CharSet ends_plain_word{{'|', ':', ':'}, ' ' + 1};
constexpr CharSet colon_or_not_ascii{{':', ':', ':'}, CharSet::not_ascii};

bool is_blank(char c) {
  return c == ' ' || c == '\t';
}

bool separates(char c) {
  return is_blank(c) || c == '|';
}

/// Takes the first word off `text`. Empty when there is none.
inline std::string_view take_word(std::string_view& text) {
  const auto* const begin = std::ranges::find_if_not(text, is_blank);
  const auto* const end = std::find_if(begin, text.end(), is_blank);
  text = {end, text.end()};
  return {begin, end};
}

/// What comes before the first pipe. A word that touches the pipe is the tag, unless it is alone
/// and is a label or a number, which can only have been meant as one.
Verdict read_head(std::string_view head, Event& event) {
  const std::string_view label = take_word(head);
  if (label.empty()) return {};
  if (label.starts_with('\'') && head.find_first_not_of(blanks) == head.npos) {
    event.id = label.substr(1);
    return {};
  }
  if (auto rejection = read_label(label, event)) {
    if (!head.empty() || parse_number(label)) return rejection;
    event.id = label;
    return {};
  }

  bool weighted = false;
  for (std::string_view word; !(word = take_word(head)).empty();) {
    if (!event.id.empty()) return reject(Cause::syntax, "{} follows the tag", excerpt(word));
    if (word.starts_with('\'') || head.empty()) {
      event.id = word.substr(word.starts_with('\'') ? 1 : 0);
    } else if (std::exchange(weighted, true)) {
      return reject(Cause::syntax, "a base prediction ({}) is not supported", excerpt(word));
    } else if (auto rejection = read_weight(word, event)) {
      return rejection;
    }
  }
  return {};
}

/// Member by member, since copying a temporary would stall the processor.
void set_term(Term& term, const std::string_view& field, const char* value, std::size_t size) {
  term.field = field;
  term.value = {value, size};
  term.x = 1;
}

/// Up to the next blank or pipe.
std::string_view word_at(std::string_view text, std::size_t at) {
  return {text.begin() + at, std::find_if(text.begin() + at, text.end(), separates)};
}

/// `inf` and `nan` are numbers too.
bool may_start_number(char c) {
  return is_digit(c) || c == '+' || c == '-' || c == '.' || lower_case(c) == 'i' ||
         lower_case(c) == 'n';
}

/// Whether the features are sure to be accepted: they are UTF-8, no namespace has a scale, and no
/// amount is over `safe_amount`.
bool are_safe(Padded features) {
  const std::string_view text = features.text;
  if (!has_any(features, colon_or_not_ascii)) return true;
  for (std::size_t last = 0, colon = 0; (colon = text.find(':', last + 1)) != text.npos;
       last = colon) {
    std::size_t before = colon;
    while (before > last && !separates(text[before])) --before;
    if (text[before] == '|') return false;
    if (!may_start_number(text.data()[colon + 1])) continue;
    const std::string_view rest = word_at(text, colon + 1);
    if (!(std::abs(parse_number(rest).value_or(1)) <= safe_amount)) return false;
    colon += rest.size();
  }
  return is_utf8(text);
}

}  // namespace

Verdict TextDecoder::decode(Padded line, Event& event, std::size_t skim_bytes) {
  Verdict verdict = read_line(line, event, skim_bytes);
  // Text in another encoding may seem to have any other fault.
  if (verdict && !is_utf8(line.text)) [[unlikely]]
    verdict = invalid_utf8();
  return verdict;
}

inline Verdict TextDecoder::read_line(Padded line, Event& event, std::size_t skim_bytes) {
  const std::string_view text = line.text;
  const std::string_view head(text.begin(), std::ranges::find(text, '|'));
  if (head.size() == text.size()) {
    return reject(Cause::syntax, "the line is not a JSON object, and has no | before features: {}",
                  excerpt(text));
  }
  if (auto rejection = read_head(head, event)) return rejection;
  if (!event.id.empty() && !is_utf8(event.id)) return invalid_utf8();

  // With the space before it, the first field is written like every other.
  const Padded features{text.substr(head.size() - (head.ends_with(' ') ? 1 : 0))};
  if (event.kind == EventKind::negative && text.size() <= skim_bytes && are_safe(features))
    return {};

  if (terms_.size() < features.text.size() / 2) make_room(features.text);
  Reading reading{features.text, find_marks(features, ends_plain_word, marks_),
                  &namespaces_.start()};
  for (read_expected(reading); reading.at < reading.text.size(); read_expected(reading)) {
    if (auto rejection = read_namespace(reading)) return rejection;
  }
  event.terms = std::span(terms_).first(reading.count);
  event.layout = {namespaces_.layout_id(), std::span(columns_).first(reading.count)};
  return {};
}

/// A term takes two bytes at least, and so ordinary lines need no counting.
void TextDecoder::make_room(std::string_view features) {
  constexpr std::size_t ordinary = 2048;
  const std::size_t words = std::ranges::count_if(features, separates);
  terms_.resize(std::max({terms_.size(), words, ordinary}));
  columns_.resize(terms_.size());
}

/// Reads for as long as each namespace is the expected one, and has one plain word. What follows
/// the last of those words may show that it has not ended.
CLICKODDS_CLONED void TextDecoder::read_expected(Reading& reading) {
  const std::string_view text = reading.text;
  const Marks marks = reading.marks;
  Namespaces::Known* last = reading.last;
  std::size_t at = reading.at;
  Term* term = terms_.data() + reading.count;
  std::uint32_t* column = columns_.data() + reading.count;
  for (std::size_t last_value = at; last->next->opening.is_at(text, at);) {
    const std::size_t value = at + last->next->opening.size();
    const std::size_t size = marks.distance(value, std::exchange(last_value, value));
    if (size == 0) [[unlikely]]
      break;
    last = last->next;
    set_term(*term++, last->name, text.data() + value, size);
    *column++ = last->column;
    at = value + size;
  }
  reading.last = last;
  reading.at = at;
  reading.count = column - columns_.data();
}

/// Reads the rest of the namespace that is open, or the whole of the next if there is no rest.
CLICKODDS_CLONED Verdict TextDecoder::read_namespace(Reading& reading) {
  const std::string_view text = reading.text;
  std::size_t& at = reading.at;
  if (!separates(text[at])) at -= terms_[--reading.count].value.size();  // That word goes on.
  Scope scope{reading.last};
  for (const std::size_t start = at;;) {
    std::size_t begin = at;
    while (begin < text.size() && is_blank(text[begin])) ++begin;
    if (begin == text.size()) {
      at = begin;
      return {};
    }
    const bool opens = text[begin] == '|';
    if (opens && at != start) return {};
    begin += opens ? 1 : 0;
    at = begin + reading.marks.distance(begin);
    std::size_t colon = text.npos;  // The word's first.
    bool is_ascii = true;
    for (; at < text.size() && !separates(text[at]); at += 1 + reading.marks.distance(at + 1)) {
      if (text[at] == ':') colon = std::min(colon, at - begin);
      is_ascii &= (text[at] & 0x80) == 0;
    }
    const std::string_view word(text.data() + begin, at - begin);
    if (!is_ascii && !is_utf8(word)) return invalid_utf8();
    if (auto rejection = opens ? open_namespace(word, colon, reading, scope)
                               : add_word(word, colon, reading, scope))
      return rejection;
  }
}

Verdict TextDecoder::open_namespace(std::string_view word, std::size_t colon, Reading& reading,
                                    Scope& scope) {
  scope = {reading.last = &namespaces_.after(*reading.last, word.substr(0, colon))};
  if (colon == word.npos || parse_number(word.substr(colon + 1), scope.scale)) return {};
  return reject(Cause::value, "the scale in |{} is not a number", excerpt(word));
}

Verdict TextDecoder::add_word(std::string_view word, std::size_t colon, Reading& reading,
                              Scope& scope) {
  std::uint32_t& column = columns_[reading.count] = scope.space->column;
  Term& term = terms_[reading.count++];
  set_term(term, scope.space->name, word.data(), word.size());
  double x = 1;
  if (colon != word.npos) {
    const std::string_view name = word.substr(0, colon);
    const std::string_view rest = word.substr(colon + 1);
    if (const std::optional<double> number = parse_number(rest)) {
      term.value = name.empty() ? name_of_position(scope.anonymous++) : name;
      x = *number;
    } else if (term.field.empty()) {
      reading.last = &namespaces_.after(*reading.last, name);
      column = reading.last->column;
      term = Term::category(name, rest);
      x = term.x;
    }
  }
  return scope.scale * x == 1 ? Verdict{} : set_amount(scope.scale * x, term);
}

/// An amount without a name is known by its position among such in its namespace. The first keeps
/// the empty name, which makes it the number of a --numeric or --bucket field.
std::string_view TextDecoder::name_of_position(std::size_t position) {
  if (position == positions_.size())
    positions_.push_back(position == 0 ? "" : fmt::format("[{}]", position));
  return positions_[position];
}

}  // namespace clickodds
